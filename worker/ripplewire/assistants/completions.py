"""OpenAI's format for chat completions, in and out. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ripplewire.answering.conversation.telling import CUT_OFF, is_improvised, told
from ripplewire.models.base import Message, Prompt
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.replies import Answer
from ripplewire_producers.text import check_storable

Json = dict[str, Any]

MODEL = "ripplewire"
CONVERSATION_BYTES = 256_000
_USUAL_TOKENS = 512


def _as_text(content: object) -> object:
    if not isinstance(content, list):
        return "" if content is None else content
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
        raise ValueError("only text can be read, and no image, sound or file")
    return "\n".join(part["text"] for part in content)


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[str, BeforeValidator(_as_text)] = ""


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """OpenAI's other fields have no effect, and are named in a `Warning` header."""

    model_config = ConfigDict(extra="allow")

    model: str = Field(description="`ripplewire`, or `ripplewire/NAMESPACE`.")
    messages: list[ChatMessage] = Field(min_length=1, max_length=2_000)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_completion_tokens: int | None = Field(None, ge=1, lt=2**31, description="For the model's own replies.")
    max_tokens: int | None = Field(None, ge=1, lt=2**31)
    temperature: float | None = Field(None, ge=0, le=2)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: str | Annotated[list[str], Field(max_length=4)] | None = None
    n: Literal[1] | None = None
    strict: bool | None = Field(None, description="Take no hop from memory. If left out, a setting decides.")

    def ignored(self) -> list[str]:
        """Raises `InvalidInput` for a field without which the caller could not read the reply."""
        others = {name: value for name, value in (self.model_extra or {}).items() if value is not None}
        if others.get("response_format", {"type": "text"}) != {"type": "text"}:
            raise InvalidInput("response_format", "replies are text; the field `ripplewire` has the answer as JSON")
        if others.get("tool_choice", "none") not in ("none", "auto"):
            raise InvalidInput("tool_choice", "this model calls no tools; to be the tool of another, see /mcp")
        return list(others)

    def prompt(self) -> Prompt:
        messages: list[Message] = [
            {"role": "system" if one.role == "developer" else one.role, "content": one.content} for one in self.messages
        ]
        check_storable("messages", "".join(one["content"] for one in messages), CONVERSATION_BYTES)
        spoken = [one for one in messages if one["role"] != "system"]
        if not spoken or spoken[-1]["role"] != "user" or not spoken[-1]["content"].strip():
            raise InvalidInput("messages", "must end with a message from the user that has some text")
        stops = [self.stop] if isinstance(self.stop, str) else self.stop or []
        return Prompt(
            messages=[one for one in messages if one["role"] == "system"] + spoken,
            max_tokens=self.max_completion_tokens or self.max_tokens or _USUAL_TOKENS,
            temperature=self.temperature or 0.0,
            seed=self.seed,
            stop=[check_storable("stop", stop, 1_000) for stop in stops if stop],
        )


def namespace_of(model: str, home: str) -> str:
    name, slash, namespace = model.partition("/")
    if name != MODEL or (slash and not namespace.strip()):
        raise NotFound(f"there is no model {model[:100]!r}; use {MODEL}, or {MODEL}/NAMESPACE")
    return check_storable("namespace", namespace) or home


def model_card(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": MODEL}


@dataclass(frozen=True)
class Completion:
    """One reply, whole or in chunks."""

    id: str
    created: int
    model: str

    def whole(self, answer: Answer) -> Json:
        choice = {"index": 0, "message": {"role": "assistant", "content": told(answer)}, "finish_reason": _end(answer)}
        return self._envelope("chat.completion", [choice]) | {"usage": _usage(answer), MODEL: _details(answer)}

    def first_chunk(self) -> Json:
        return self._chunk({"role": "assistant", "content": ""})

    def other_chunks(self, answer: Answer, *, with_usage: bool) -> Iterator[Json]:
        for line in re.findall(r".+\n*", told(answer)):
            yield self._chunk({"content": line})
        yield self._chunk({}, _end(answer)) | {MODEL: _details(answer)}
        if with_usage:
            yield self._envelope("chat.completion.chunk", []) | {"usage": _usage(answer)}

    def _chunk(self, delta: Json, end: str | None = None) -> Json:
        return self._envelope("chat.completion.chunk", [{"index": 0, "delta": delta, "finish_reason": end}])

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        head = {"id": f"chatcmpl-{self.id}", "object": kind, "created": self.created}
        return head | {"model": self.model, "choices": choices}


def failure(message: str, status: int, field: str | None = None) -> Json:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": field, "code": None}}


def _end(answer: Answer) -> str:
    return "length" if CUT_OFF in answer.notes else "stop"


def _usage(answer: Answer) -> Json:
    read, written = answer.usage.prompt_tokens, answer.usage.completion_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _details(answer: Answer) -> Json:
    return {"origin": "model" if is_improvised(answer) else "ledger", **answer.model_dump(exclude_none=True)}
