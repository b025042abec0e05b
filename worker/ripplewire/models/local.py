"""A small model in this process, on the CPU, through CTranslate2."""

import operator
import os
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from ripplewire.models.base import Message, ModelError, ModelUnavailable, Prompt, Reply
from ripplewire.models.conversion import compute_type, converted
from ripplewire.models.hub import first_line, loading_libraries

_LARGEST_BATCH = 16
_GATHER_SECONDS = 0.01
_LONGEST_PROMPT = 4_096
# CTranslate2 never evicts a cached prefix, so past this many tokens (0.4 MB each) the model is loaded afresh.
_MOST_CACHED_TOKENS = 4_000
# Time spent downloading and loading is not held against a question.
_SECONDS_AFTER_LOADING = 120


def default_model() -> str:
    """The larger one recalls more. It runs in under 5 GB of memory, but converting it takes 7."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return f"HuggingFaceTB/SmolLM2-{'1.7B' if memory >= 10e9 else '360M'}-Instruct"


@dataclass
class _Call:
    prompt: Prompt
    prefix: tuple[str, ...]  # the instruction and examples, which many calls share
    rest: list[str]
    reply: Future[Reply] = field(default_factory=Future)


class LocalModel:
    """Loaded on first use. One thread runs the model, and batches the calls that arrive while it is busy."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name or default_model()
        self._calls: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self._server = threading.Thread(target=self._serve, name="local-model", daemon=True)
        self._lock = threading.Lock()
        self._tokenizer: Any = None
        self._generator: Any = None
        self._loaded_at = 0.0
        self._load_failure: str | None = None
        self._cached_prefixes: set[tuple[str, ...]] = set()

    def check(self) -> None:
        """Raises `ModelUnavailable` if the last try to load it failed."""
        if self._load_failure:
            raise ModelUnavailable(self._load_failure)

    def complete(self, prompt: Prompt, deadline: float) -> Reply:
        with self._lock:
            if self._tokenizer is None:
                self._load()
            call = _Call(prompt, *self._tokens(prompt.messages))
        if (length := len(call.prefix) + len(call.rest)) > _LONGEST_PROMPT:
            raise ModelError(f"the prompt has {length:,} tokens; the in-process model takes {_LONGEST_PROMPT:,}")
        self._calls.put(call)
        try:
            return call.reply.result(max(deadline, self._loaded_at + _SECONDS_AFTER_LOADING) - time.monotonic())
        except TimeoutError:
            call.reply.cancel()
            raise ModelUnavailable(f"the in-process model {self.name} did not answer in time") from None

    def close(self) -> None:
        self._calls.put(None)
        # If Python exits while the thread is still freeing the model, the process aborts.
        if self._server.is_alive():
            self._server.join()

    def _load(self) -> None:
        try:
            self._folder = converted(self.name)
            with loading_libraries():
                from transformers import AutoTokenizer

                self._start_generator()
                self._tokenizer = AutoTokenizer.from_pretrained(self._folder / "tokenizer")
        except Exception as error:  # The loaders have no common base.
            is_explained = isinstance(error, ModelError)
            self._load_failure = str(error) if is_explained else f"cannot load {self.name}: {first_line(error)}"
            raise ModelUnavailable(self._load_failure) from error
        self._load_failure, self._loaded_at = None, time.monotonic()
        self._server.start()

    def _start_generator(self) -> None:
        import ctranslate2

        self._generator = None  # Free the old one first.
        self._cached_prefixes.clear()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._generator = ctranslate2.Generator(
            str(self._folder), compute_type=compute_type(self._folder), intra_threads=min(cores, 16)
        )

    def _tokens(self, messages: Sequence[Message]) -> tuple[tuple[str, ...], list[str]]:
        whole = self._render(messages, add_generation_prompt=True)
        fixed = self._render(messages[:-1], add_generation_prompt=False) if len(messages) > 1 else []
        shared = sum(takewhile(bool, map(operator.eq, whole[:-1], fixed)))
        return tuple(whole[:shared]), whole[shared:]

    def _render(self, messages: Sequence[Message], add_generation_prompt: bool) -> list[str]:
        plain = [{**message, "content": self._without_special_tokens(message["content"])} for message in messages]
        text = self._tokenizer.apply_chat_template(
            plain, tokenize=False, add_generation_prompt=add_generation_prompt, enable_thinking=False
        )
        return list(self._tokenizer.convert_ids_to_tokens(self._tokenizer.encode(text, add_special_tokens=False)))

    def _without_special_tokens(self, text: str) -> str:
        """So that text in a fact cannot end its turn and open another."""
        for token in self._tokenizer.get_added_vocab():
            text = text.replace(token, " ")
        return text

    def _serve(self) -> None:
        while calls := self._gather():
            alike = defaultdict(list)
            for call in calls:
                alike[call.prefix, call.prompt.temperature].append(call)
            for group in alike.values():
                group.sort(key=lambda call: len(call.rest))
                for start in range(0, len(group), _LARGEST_BATCH):
                    self._answer(
                        [c for c in group[start : start + _LARGEST_BATCH] if c.reply.set_running_or_notify_cancel()]
                    )
        self._generator = None

    def _gather(self) -> list[_Call]:
        """Waits for one call, and takes all that are waiting. Empty once closed."""
        calls = [self._calls.get()]
        time.sleep(_GATHER_SECONDS)
        while not self._calls.empty():
            calls.append(self._calls.get())
        return [] if None in calls else [call for call in calls if call]

    def _answer(self, batch: list[_Call]) -> None:
        try:
            replies = self._generate(batch) if batch else []
        except Exception as error:
            for call in batch:
                call.reply.set_exception(ModelError(f"the in-process model failed: {first_line(error)}"))
        else:
            for call, reply in zip(batch, replies, strict=True):
                call.reply.set_result(reply)

    def _generate(self, batch: list[_Call]) -> list[Reply]:
        import ctranslate2

        prefix, first = batch[0].prefix, batch[0].prompt
        if prefix not in self._cached_prefixes and sum(map(len, self._cached_prefixes)) > _MOST_CACHED_TOKENS:
            self._start_generator()
        self._cached_prefixes.add(prefix)
        written: list[list[int]] = [[] for _ in batch]

        def is_finished(step: Any) -> bool:
            prompt, ids = batch[step.batch_id].prompt, written[step.batch_id]
            ids.append(step.token_id)
            return len(ids) >= prompt.max_tokens or any(stop in self._decode(ids) for stop in prompt.stop)

        if first.temperature:
            ctranslate2.set_random_seed((first.seed or 0) % 2**31)
        self._generator.generate_batch(
            [call.rest for call in batch],
            static_prompt=list(prefix) or None,
            include_prompt_in_result=False,
            max_length=max(call.prompt.max_tokens + len(call.rest) for call in batch),
            end_token=self._tokenizer.eos_token,
            sampling_topk=50 if first.temperature else 1,
            sampling_temperature=first.temperature or 1.0,
            callback=is_finished,
        )
        return [self._reply(call, ids) for call, ids in zip(batch, written, strict=True)]

    def _reply(self, call: _Call, ids: list[int]) -> Reply:
        whole = text = self._decode(ids)
        for stop in call.prompt.stop:
            text = text.partition(stop)[0]
        cut_off = text == whole and ids[-1:] != [self._tokenizer.eos_token_id]
        return Reply(text, cut_off, len(call.prefix) + len(call.rest), len(ids))

    def _decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=True)).lstrip()
