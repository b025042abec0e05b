"""The strategies that a question can choose, and their settings."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ripplewire_producers.errors import InvalidInput

DEFAULT_STRATEGY = "chain"


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    demos: Literal["all", "builtin", "imported", "few-shot", "zero-shot"] = "all"
    planner: Literal["auto", "model", "words"] = "auto"
    shots: int = Field(default=5, ge=0, le=20)
    candidates: int = Field(default=20, ge=1, le=5000)
    refine: bool = True
    rounds: int = Field(default=4, ge=1, le=8)
    samples: int = Field(default=1, ge=1, le=15)
    seed: int = Field(default=0, ge=0, lt=2**31)
    facts: list[str] | None = Field(default=None, max_length=20)


_DEMONSTRATED = ("demos", "shots", "candidates", "refine", "seed")
STRATEGIES: Mapping[str, tuple[str, ...]] = {
    DEFAULT_STRATEGY: ("demos", "planner", "samples", "seed"),
    "ripplecot": (*_DEMONSTRATED, "rounds", "samples", "facts"),
    "ike": ("rounds", "samples", "seed", "facts"),
    "basecot": ("rounds", "samples", "seed", "facts"),
    "mello": ("rounds", "samples", "seed"),
    "mello-ripplecot": (*_DEMONSTRATED, "rounds", "samples"),
}


def check_options(strategy: str | None, options: Mapping[str, Any]) -> Options:
    """Raises `InvalidInput` for an unknown strategy, or an option that it does not take."""
    strategy = strategy or DEFAULT_STRATEGY
    if strategy not in STRATEGIES:
        raise InvalidInput("strategy", f"{strategy[:60]!r} is not one of {', '.join(STRATEGIES)}")
    for name in options:
        if name not in STRATEGIES[strategy]:
            known = ", ".join(STRATEGIES[strategy])
            raise InvalidInput("options", f"the {strategy} strategy has no option {name[:60]!r}; it takes {known}")
    try:
        return Options.model_validate(dict(options))
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"options.{first['loc'][0]}", first["msg"]) from None
