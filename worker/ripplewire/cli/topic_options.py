"""The filters that `tail`, `diff` and `subscribe` share."""

from typing import Annotated

import typer

OfEntity = Annotated[str | None, typer.Option(help="Only this, as the subject, the old value or the new one.")]
OfEntityId = Annotated[str | None, typer.Option(help="The entity's stable id, which tells namesakes apart.")]
OfRelation = Annotated[str | None, typer.Option(help="Only this relation.")]
OfSource = Annotated[str | None, typer.Option(help="Only this source's events.")]
