"""The query language: a list of facts with blanks, and what to give. docs/queries.md teaches it."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


def is_variable(term: str | None) -> bool:
    """`?x` is a variable. A name that really begins with a question mark is written with two."""
    return term is not None and term.startswith("?") and not term.startswith("??")


def literal(name: str) -> str:
    """The term that stands for this name."""
    return "?" + name if name.startswith("?") else name


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)


class Period(_Part):
    """Each end is a whole year, month or day, or an instant. With no later end, it runs up to now."""

    since: str | None = Field(default=None, description="From the start of this.")
    until: str | None = Field(default=None, description="Up to the end of this.")
    after: str | None = Field(default=None, description="From the end of this.")
    before: str | None = Field(default=None, description="Up to the start of this.")


Order = Literal["first", "last", "previous", "next"]


class Time(_Part):
    """Which tenures a pattern matches. With nothing set, those that hold now. All that is set must be met."""

    at: str | None = Field(default=None, description="Held at this instant.")
    during: Period | None = Field(default=None, description="Held at any time in this period.")
    ever: bool = Field(default=False, description="Holds or has held.")
    former: bool = Field(default=False, description="Has held, and the value does not hold now.")
    began: Period | None = None
    ended: Period | None = None
    order: Order | None = Field(default=None, description="One place among the tenures that meet the rest.")
    before: str | None = Field(default=None, description="The tenure just before this holder's.")
    after: str | None = Field(default=None, description="The tenure just after this holder's.")
    meanwhile: int | None = Field(default=None, description="Held at any time while that pattern, from 0, held.")
    when_began: int | None = Field(default=None, description="Held at the instant when that pattern began.")
    when_ended: int | None = Field(default=None, description="Held at the instant when that pattern ended.")


class Pattern(_Part):
    """A fact in which the subject, the relation and the object are each a name or a variable."""

    subject: str
    relation: str
    object: str
    subject_id: str | None = None
    object_id: str | None = None
    time: Time = Time()
    absent: bool = Field(default=False, description="No such fact may be stored.")


Test = Literal["=", "!=", "<", "<=", ">", ">=", "in", "one of"]


class Condition(_Part):
    """`in` is for places: "Houston, Texas" is in "Texas", in "Houston" and in itself."""

    value: str = Field(description="A variable.")
    test: Test
    to: str | tuple[str, ...] = Field(description="A variable, name, figure or date; for `one of`, a list of names.")

    @field_validator("to", mode="before")
    @classmethod
    def _is_text_or_a_list_of_it(cls, to: object) -> object:
        if not all(type(one) in (str, int, float) for one in (to if isinstance(to, list | tuple) else [to])):
            raise ValueError("must be text or a number, or a list of them")
        return to


Kind = Literal[
    "values", "count", "verdict", "began", "ended", "duration", "sources",
    "highest", "lowest", "commonest", "rarest", "longest", "shortest", "about", "changes",
]  # fmt: skip


class Give(_Part):
    """What the answer is made of.

    | kind | takes |
    | --- | --- |
    | values, count | `of`, a variable |
    | verdict | nothing: whether anything matches |
    | began, ended, duration, sources | `pattern` |
    | highest, lowest | `of`, and `by`, the variable that holds a figure or date |
    | commonest, rarest | `of`: its value with the most or fewest matches |
    | longest, shortest | `of`, and `pattern`, whose tenure is measured |
    | about | `of`, a name; no patterns |
    | changes | `of`, a name or nothing for all, and `during`; no patterns |
    """

    kind: Kind
    of: str | None = None
    of_id: str | None = Field(default=None, description="Tells namesakes apart, where `of` is a name.")
    by: str | None = None
    pattern: int | None = None
    during: Period | None = None


class Query(_Part):
    match: tuple[Pattern, ...] = ()
    where: tuple[Condition, ...] = ()
    give: Give | str = Field(description="A variable alone gives its values.")

    @field_validator("give", mode="before")
    @classmethod
    def _is_one_or_the_other(cls, give: object) -> object:
        """Left to the union, a mistake would be reported once for each of its members."""
        if not isinstance(give, Mapping | Give | str):
            raise ValueError("must be a variable, or an object with a `kind`")
        return Give.model_validate(give) if isinstance(give, Mapping) else give

    def written(self) -> dict[str, Any]:
        """As JSON, without what is left at its default."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def wanted(self) -> Give:
        return Give(kind="values", of=self.give) if isinstance(self.give, str) else self.give


class QueryRequest(Query):
    """A query, with where and when to run it."""

    namespace: str = "default"
    at: str | None = Field(default=None, description="The query's now. Defaults to `known_at`, else to the present.")
    known_at: str | None = Field(default=None, description="Keep only the events recorded by then.")
    position: int | None = Field(default=None, ge=0, lt=2**63, description="Keep only the events up to this one.")
    limit: int = Field(default=1_000, description="How many answers a page has, up to 1,000.")
    cursor: str | None = Field(default=None, description="The `next` of the previous page.")

    @property
    def query(self) -> Query:
        return Query(match=self.match, where=self.where, give=self.give)
