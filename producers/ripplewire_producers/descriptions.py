"""What a namespace holds, for someone who is about to write a query."""

from pydantic import Field

from ripplewire_producers.replies import Fact, Reply


class RelationOutline(Reply):
    name: str
    is_exact: bool = Field(default=False, description="It is the name that was asked about, or an alias of it.")
    examples: list[Fact] = Field(default=[], description="A few facts, which hold or once did.")
    usual_values: list[str] = Field(default=[], description="Where a few values recur, those seen in a sample.")


class EntityOutline(Reply):
    name: str
    id: str | None = None
    is_exact: bool = Field(default=False, description="It is the name that was asked about, or an alias of it.")
    subject_of: list[str] = Field(default=[], description="The relations in which it has or had a value.")
    object_of: list[str] = Field(default=[], description="The relations in which it is or was the value.")
    examples: list[Fact] = Field(default=[], description="A few facts that hold, with it on either side.")


class Description(Reply):
    namespace: str
    position: int
    today: str
    relations: list[RelationOutline] = Field(description="All of them, or those that fit the name.")
    entities: list[EntityOutline] = Field(default=[], description="Those that fit the name, best first.")
