"""The reply to a chat's last message. Nothing is kept between requests: earlier turns are worked out again."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from ripplewire.answering.conversation.following import Earlier, is_an_aside, understand
from ripplewire.answering.conversation.improvising import improvise
from ripplewire.answering.conversation.telling import MODELS_MARK, body_of, mentions, position_in
from ripplewire.answering.conversation.turns import Desk, Turn
from ripplewire.answering.directory import Directory
from ripplewire.answering.engine import Engine
from ripplewire.answering.outcome import Outcome
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.base import LanguageModel, Message, Prompt
from ripplewire.models.tagging import Tag, Tagger
from ripplewire_producers.replies import Answer, QuestionRequest, Usage

_EXCHANGES_RECALLED = 20
_SENTENCES_REMEMBERED = 4_096
_LONGEST_QUESTION = 400  # characters; anything longer is a task for the model


class _Exchange(NamedTuple):
    said: str
    reply: str


@dataclass(frozen=True)
class Chat:
    """Safe to share between threads."""

    ledger: Ledger
    engine: Engine
    model: LanguageModel
    tagger: Tagger
    directory: Directory

    def reply(self, snapshot: Snapshot, request: QuestionRequest, prompt: Prompt, deadline: float) -> Outcome:
        """`prompt` has the conversation, and ends with the user's message. Raises as `Engine.answer` does."""
        began, spent = time.monotonic(), list[Usage]()
        desk_at = partial(self._desk, request=request, deadline=deadline, spent=spent)
        desk, exchanges = desk_at(snapshot), _exchanges(prompt.messages)[-_EXCHANGES_RECALLED:]

        @cache
        def turn_at(index: int) -> Turn | None:
            if index < 0:
                return None
            said, reply = exchanges[index]
            earlier = partial(turn_at, index - 1)
            # "He" is whom we named then, whoever holds the post by now.
            position = min(position_in(reply) or snapshot.position, snapshot.position)
            then = self.ledger.snapshot(snapshot.namespace, position=position)
            if reply.startswith(MODELS_MARK):
                turn = Turn(said[:_LONGEST_QUESTION])
            else:
                turn = _as_told(_turn(said, earlier, desk_at(then)), reply)
            return earlier() if is_an_aside(turn, said[:_LONGEST_QUESTION], desk) else turn

        outcome = _turn(prompt.messages[-1]["content"], partial(turn_at, len(exchanges) - 1), desk).outcome
        if outcome is None:
            outcome = improvise(
                self.model, replace(prompt, messages=_without_our_marks(prompt.messages)), desk, deadline
            )
            spent.append(outcome.answer.usage)
        answer = outcome.answer
        answer.namespace, answer.position, answer.model = snapshot.namespace, snapshot.position, self.model.name
        answer.answer = ", ".join(answer.answers) or None
        answer.usage = Usage(
            model_calls=sum(usage.model_calls for usage in spent),
            prompt_tokens=sum(usage.prompt_tokens for usage in spent),
            completion_tokens=sum(usage.completion_tokens for usage in spent),
            seconds=round(time.monotonic() - began, 3),
        )
        return outcome

    @cached_property
    def _tags_of(self) -> Callable[[str], list[Tag]]:
        """Each message works out the turns before it again, and would tag the same sentences."""
        return lru_cache(_SENTENCES_REMEMBERED)(lambda sentence: self.tagger.tag([sentence])[0])

    def _desk(self, snapshot: Snapshot, request: QuestionRequest, deadline: float, spent: list[Usage]) -> Desk:
        @cache
        def ask(strict: bool, text: str) -> Outcome:
            asked = QuestionRequest(question=text, namespace=snapshot.namespace, strict=strict)
            outcome = self.engine.answer(snapshot, asked, deadline)
            spent.append(outcome.answer.usage)
            return outcome

        return Desk(snapshot, self.directory, self._tags_of, partial(ask, request.strict), partial(ask, True))


def _turn(message: str, earlier: Earlier, desk: Desk) -> Turn:
    if len(message) > _LONGEST_QUESTION:
        return Turn(message[:_LONGEST_QUESTION])
    return replace(understand(message, earlier, desk), before=earlier)


def _as_told(turn: Turn, reply: str) -> Turn:
    """If the reply that the user saw does not have this answer, a follow-up cannot be about it."""
    answer = turn.answer
    if (
        answer
        and turn.focus
        and answer.query
        and answer.query.wanted.kind == "values"
        and not mentions(reply, answer.answers[0])
    ):
        return replace(turn, outcome=Outcome(Answer(status="unknown"), []))
    return turn


def _exchanges(messages: Sequence[Message]) -> list[_Exchange]:
    spoken = [message for message in messages if message["role"] != "system"]
    return [
        _Exchange(message["content"], following["content"] if following["role"] == "assistant" else "")
        for message, following in pairwise(spoken)
        if message["role"] == "user"
    ]


def _without_our_marks(messages: Sequence[Message]) -> list[Message]:
    return [
        {"role": "assistant", "content": body_of(message["content"])} if message["role"] == "assistant" else message
        for message in messages
    ]
