"""A model behind an OpenAI-compatible API: vLLM, Ollama, llama.cpp or a hosted service."""

import math
import threading
import time
from contextlib import suppress

import httpx

from ripplewire.models.base import ModelError, ModelUnavailable, Prompt, RateLimited, Reply
from ripplewire.models.dialect import Body, Dialect
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.following.fetching import retry_after
from ripplewire_producers.text import storable

TRIAL = Prompt([{"role": "user", "content": "Say ready."}], max_tokens=16)
_CONNECT_SECONDS = 5.0
_LISTING_SECONDS = 10.0
_NAMING_SECONDS = 1.0
_TRIAL_SECONDS = 60.0  # Ollama loads a model for its first completion.
_TRIAL_AWAITED_SECONDS = 5.0
_SECONDS_AFTER_A_BAD_TRIAL = 30.0  # A reply is paid for even when it is useless.
_MOST_TRIES = 12
_PASSING_STATUSES = frozenset({408, 409, 425})


class _NoSuchRoute(ModelUnavailable):
    """A 404."""


class ServerModel:
    """Safe to share between threads. The server batches the calls that are in flight together."""

    def __init__(self, url: str, model: str | None = None, api_key: str | None = None) -> None:
        self._base = _base_url(url)
        self.place = str(self._base.copy_with(username=None, password=None, query=None)).rstrip("/")  # safe to show
        self._server = f"the model server at {self.place}"
        self._is_azure = "api-version" in self._base.params or self._base.host.endswith(".azure.com")
        self._model = model
        self._was_asked_its_name = False
        self._dialect = Dialect()
        self._paused_until = 0.0
        self._pause_reason = ""
        self._last_reply_was_good = False
        self._next_trial_at = 0.0
        self._trial_failure: str | None = None
        self._client = httpx.Client(
            headers=_key_headers(api_key, self._is_azure),
            # Shorter than the 5 seconds after which vLLM closes an idle connection.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=256, keepalive_expiry=3),
            trust_env=self._base.host not in ("127.0.0.1", "localhost", "::1"),
        )

    @property
    def name(self) -> str:
        """Waits for the server only once, and briefly. Its address stands in until it has said what it serves."""
        if self._model is None and not self._was_asked_its_name:
            with suppress(ModelError):
                self._served_name(time.monotonic() + _NAMING_SECONDS)
            self._was_asked_its_name = True
        return self._model or self.place

    def check(self) -> None:
        """Raises `ModelUnavailable` if the server is away, lacks the model, or is known to fail its completions.

        Cheap enough to call often, from one thread: only at first, and after a failure, is a completion tried.
        """
        self._check_listing()
        if self._last_reply_was_good:
            return
        if time.monotonic() >= self._next_trial_at:
            self._next_trial_at = math.inf
            trial = threading.Thread(target=self._try_in_background, name="model trial", daemon=True)
            trial.start()
            trial.join(_TRIAL_AWAITED_SECONDS)
        if not self._last_reply_was_good and self._trial_failure:
            raise ModelUnavailable(self._trial_failure)

    def prove(self) -> None:
        """Raises `ModelError` unless the model writes a reply now."""
        self._check_listing()
        self._try()

    def close(self) -> None:
        self._client.close()

    def complete(self, prompt: Prompt, deadline: float) -> Reply:
        """Waits for as long as the server's Retry-After says, if the deadline allows."""
        try:
            reply = self._complete(prompt, deadline)
        except ModelError:
            self._last_reply_was_good = False
            raise
        self._last_reply_was_good = bool(reply.text)
        if reply.text:
            self._trial_failure = None
        return reply

    def _complete(self, prompt: Prompt, deadline: float) -> Reply:
        model, dialect = self._served_name(deadline), self._dialect
        without: dict[str, bool] = {}
        for _ in range(_MOST_TRIES):
            body = dialect.body(prompt, model, without)
            response = self._send("POST", "chat/completions", deadline, body)
            if response.is_success:
                reply, has_reasoned = self._reply(response, prompt)
                dialect.reasons |= has_reasoned
                was_spent_on_reasoning = has_reasoned and (reply.cut_off or not reply.text)
                if not was_spent_on_reasoning or dialect.body(prompt, model, without) == body:
                    dialect.accepted(body, without)
                    return reply
            else:
                dialect.adapt(body, _complaint(response), without)
                if dialect.body(prompt, model, without) == body:
                    break
        raise ModelError(f"{self._server} refused the request: {_complaint(response)}")

    def _reply(self, response: httpx.Response, prompt: Prompt) -> tuple[Reply, bool]:
        """Also whether the model reasoned first."""
        try:
            document = response.json()
            choice, usage = document["choices"][0], document.get("usage") or {}
            message = choice["message"]
            thought, _, text = storable(message.get("content") or "").rpartition("</think>")
            if text.lstrip().startswith("<think>"):
                thought, text = text, ""
            tokens = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
            hidden_tokens = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
            shown = (
                message.get("reasoning") or message.get("reasoning_content") or thought.replace("<think>", "").strip()
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{self._server} sent something other than a chat completion") from None
        whole = text = text.lstrip()
        for stop in prompt.stop:
            text = text.partition(stop)[0]
        reply = Reply(text, choice.get("finish_reason") == "length" and text == whole, *tokens)
        return reply, bool(hidden_tokens or shown or (thought and not text))

    def _try(self) -> None:
        if not self.complete(TRIAL, time.monotonic() + _TRIAL_SECONDS).text:
            raise ModelError(f"{self._server} sends empty replies")

    def _try_in_background(self) -> None:
        pause = 0.0
        try:
            self._try()
        except ModelError as error:
            self._trial_failure = str(error)
            if not isinstance(error, ModelUnavailable):
                pause = _SECONDS_AFTER_A_BAD_TRIAL
        finally:
            self._next_trial_at = time.monotonic() + pause

    def _check_listing(self) -> None:
        if self._model and self._is_azure:
            return  # It lists base models, and not the deployments that requests name.
        try:
            served = self._list_models(time.monotonic() + _LISTING_SECONDS)
        except _NoSuchRoute:
            if self._model is None:
                raise
            return  # Not every server lists its models.
        wanted = self._model = self._model or served[0]
        if not {wanted, f"{wanted}:latest", f"models/{wanted}"}.intersection(served):
            raise ModelUnavailable(f"{self._server} has no model {wanted!r}; it has {', '.join(served[:5])}")

    def _served_name(self, deadline: float) -> str:
        if self._model is None:
            self._model = self._list_models(min(deadline, time.monotonic() + _LISTING_SECONDS))[0]
        return self._model

    def _list_models(self, deadline: float) -> list[str]:
        response = self._send("GET", "models", deadline)
        try:
            names = [str(model["id"]) for model in response.json()["data"]]
        except (ValueError, LookupError, TypeError):
            raise ModelUnavailable(f"{self.place} is not an OpenAI-compatible API; its URL should end in /v1") from None
        if not names:
            raise ModelUnavailable(f"{self._server} has no model loaded")
        return names

    def _send(self, method: str, path: str, deadline: float, body: Body | None = None) -> httpx.Response:
        """Raises `ModelUnavailable` for whatever is no fault of this one request."""
        while True:
            self._wait_out_pause(deadline)
            response = self._request(method, path, deadline, body)
            if response.status_code not in (429, 503) or not (seconds := retry_after(response)):
                break
            self._pause_reason = f"{self._server} answered {_complaint(response)}"
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)
        if response.status_code in (401, 403):
            raise ModelUnavailable(f"{self._server} refused the key; set RIPPLEWIRE_LLM_API_KEY")
        if response.status_code == 404:
            advice = "check RIPPLEWIRE_LLM_MODEL, and that the URL ends in /v1"
            raise _NoSuchRoute(f"{self._server} answered {_complaint(response)}; {advice}")
        if response.status_code == 429:
            raise RateLimited(f"{self._server} answered {_complaint(response)}", None)
        if response.status_code in _PASSING_STATUSES or response.is_server_error:
            raise ModelUnavailable(f"{self._server} answered {_complaint(response)}")
        return response

    def _wait_out_pause(self, deadline: float) -> None:
        """One Retry-After holds for every thread."""
        while (seconds := self._paused_until - time.monotonic()) > 0:
            if self._paused_until >= deadline:
                raise RateLimited(f"{self._pause_reason}, and takes no request for {seconds:.0f} more seconds", seconds)
            time.sleep(seconds)

    def _request(self, method: str, path: str, deadline: float, body: Body | None) -> httpx.Response:
        left = deadline - time.monotonic()
        if left <= 0:
            raise ModelUnavailable(f"{self._server} did not answer in time")
        url = self._base.copy_with(path=f"{self._base.path.rstrip('/')}/{path}")
        try:
            timeout = httpx.Timeout(left, connect=min(left, _CONNECT_SECONDS))
            return self._client.request(method, url, json=body, timeout=timeout)
        except httpx.TimeoutException:
            raise ModelUnavailable(f"{self._server} did not answer in time") from None
        except httpx.HTTPError as error:
            raise ModelUnavailable(f"cannot reach {self._server}: {error}") from None


def _base_url(written: str) -> httpx.URL:
    """It keeps its query. Azure's portal gives the address of the route itself."""
    try:
        url = httpx.URL(written.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InvalidInput("llm_url", "must be a URL like http://127.0.0.1:8000/v1")
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions"))


def _key_headers(api_key: str | None, is_azure: bool) -> dict[str, str]:
    if not api_key:
        return {}
    key = api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput("llm_api_key", "holds characters that an HTTP header cannot carry")
    return {"Authorization": f"Bearer {key}"} | ({"api-key": key} if is_azure else {})


def _complaint(response: httpx.Response) -> str:
    try:
        document = response.json()
        error = document.get("error", document)
        detail = error.get("message", error) if isinstance(error, dict) else error
    except (ValueError, AttributeError):
        detail = response.reason_phrase
    return storable(f"{response.status_code} ({' '.join(str(detail).split())[:300]})")
