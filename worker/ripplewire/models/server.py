"""A model behind an OpenAI-compatible API: vLLM, Ollama, llama.cpp or a hosted service."""

import time
from typing import Any

import httpx

from ripplewire.models.base import ModelError, ModelUnavailable, Prompt, RateLimited, Reply
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.text import storable

_CONNECT_SECONDS = 5.0
_PASSING_STATUSES = frozenset({408, 409, 425})
# Fields that not every server takes. One that a server has refused, and never taken, is left out from then on.
_OPTIONAL_FIELDS = ("structured_outputs", "chat_template_kwargs", "seed", "stop")


class ServerModel:
    """Safe to share between threads. The server batches the calls that are in flight together."""

    def __init__(self, url: str, model: str | None = None, api_key: str | None = None) -> None:
        try:
            base = httpx.URL(url.strip().rstrip("/"))
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise InvalidInput("llm_url", "must be a URL like http://127.0.0.1:8000/v1")
        if api_key and not (api_key.isascii() and api_key.strip().isprintable()):
            raise InvalidInput("llm_api_key", "holds characters that an HTTP header cannot carry")
        self.place = str(base.copy_with(username=None, password=None, query=None))  # safe to show
        self._model = model
        self._refused: frozenset[str] = frozenset()
        self._taken: frozenset[str] = frozenset()
        self._limit_field = "max_tokens"
        self._client = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            # Shorter than the 5 seconds after which vLLM closes an idle connection.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=256, keepalive_expiry=3),
            trust_env=base.host not in ("127.0.0.1", "localhost", "::1"),
        )

    @property
    def name(self) -> str:
        """The server's address stands in for as long as it has not said which model it serves."""
        try:
            return self._served_name()
        except ModelError:
            return self.place

    def check(self) -> None:
        """Raises `ModelUnavailable` unless the server answers and has the model."""
        served = self._list_models()
        wanted = self._model or served[0]
        if not {wanted, f"{wanted}:latest", f"models/{wanted}"}.intersection(served):
            raise ModelUnavailable(
                f"the model server at {self.place} has no model {wanted!r}; it has {', '.join(served[:5])}"
            )

    def close(self) -> None:
        self._client.close()

    def complete(self, prompt: Prompt, deadline: float) -> Reply:
        dropped = self._refused
        while True:
            body = {field: value for field, value in self._body(prompt).items() if field not in dropped}
            response = self._send("POST", "chat/completions", deadline, body)
            if response.is_success:
                self._taken |= frozenset(body)
                self._refused = (self._refused | dropped) - self._taken
                return self._reply(response, prompt)
            complaint = _complaint(response)
            if "max_completion_tokens" in complaint and "max_tokens" in body and "context" not in complaint:
                self._limit_field = "max_completion_tokens"
            elif blamed := self._blamed(complaint, body):
                dropped |= blamed
            else:
                raise ModelError(f"the model server at {self.place} refused the request: {complaint}")

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        body = {
            "model": self._served_name(),
            "messages": list(prompt.messages),
            self._limit_field: prompt.max_tokens,
            "temperature": prompt.temperature,
            "seed": prompt.seed,
            "stop": list(prompt.stop) or None,
            "structured_outputs": {"regex": prompt.regex} if prompt.regex else None,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        return {field: value for field, value in body.items() if value is not None}

    def _blamed(self, complaint: str, body: dict[str, Any]) -> set[str]:
        """The fields that the next try does without."""
        named = {field for field in _OPTIONAL_FIELDS if field in body and field in complaint}
        if named or "context" in complaint:
            return named
        # Not every server says which field it dislikes, and one that takes regexes may still refuse this one.
        return body.keys() & ({"structured_outputs"} | ({"chat_template_kwargs"} - self._taken))

    def _reply(self, response: httpx.Response, prompt: Prompt) -> Reply:
        try:
            document = response.json()
            choice, usage = document["choices"][0], document.get("usage") or {}
            text = storable(choice["message"].get("content") or "").rpartition("</think>")[2]
            tokens = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"the model server at {self.place} sent something other than a chat completion") from None
        whole = text = text.lstrip()
        for stop in prompt.stop:
            text = text.partition(stop)[0]
        return Reply(text, choice.get("finish_reason") == "length" and text == whole, *tokens)

    def _served_name(self) -> str:
        if self._model is None:
            self._model = self._list_models()[0]
        return self._model

    def _list_models(self) -> list[str]:
        response = self._send("GET", "models", time.monotonic() + 2 * _CONNECT_SECONDS)
        try:
            names = [str(model["id"]) for model in response.json()["data"]]
        except (ValueError, LookupError, TypeError):
            raise ModelUnavailable(f"{self.place} is not an OpenAI-compatible API; its URL should end in /v1") from None
        if not names:
            raise ModelUnavailable(f"the model server at {self.place} has no model loaded")
        return names

    def _send(self, method: str, path: str, deadline: float, body: dict[str, Any] | None = None) -> httpx.Response:
        """Raises `ModelUnavailable` for whatever is no fault of this one request."""
        server = f"the model server at {self.place}"
        left = deadline - time.monotonic()
        if left <= 0:
            raise ModelUnavailable(f"{server} did not answer in time")
        try:
            timeout = httpx.Timeout(left, connect=min(left, _CONNECT_SECONDS))
            response = self._client.request(method, path, json=body, timeout=timeout)
        except httpx.TimeoutException:
            raise ModelUnavailable(f"{server} did not answer in time") from None
        except httpx.HTTPError as error:
            raise ModelUnavailable(f"cannot reach {server}: {error}") from None
        if response.status_code in (401, 403):
            raise ModelUnavailable(f"{server} refused the key; set RIPPLEWIRE_LLM_API_KEY")
        if response.status_code == 404:
            raise ModelUnavailable(
                f"{server} answered {_complaint(response)}; check the model, and that the URL ends in /v1"
            )
        if response.status_code == 429:
            seconds = response.headers.get("Retry-After", "")
            raise RateLimited(
                f"{server} answered {_complaint(response)}", int(seconds) if seconds.isdecimal() else None
            )
        if response.status_code in _PASSING_STATUSES or response.is_server_error:
            raise ModelUnavailable(f"{server} answered {_complaint(response)}")
        return response


def _complaint(response: httpx.Response) -> str:
    try:
        document = response.json()
        error = document.get("error", document)
        detail = error.get("message", error) if isinstance(error, dict) else error
    except (ValueError, AttributeError):
        detail = response.reason_phrase
    return storable(f"{response.status_code} ({' '.join(str(detail).split())[:300]})")
