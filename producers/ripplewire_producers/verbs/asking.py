"""Verbs that ask questions, and that teach the engine by demonstrations."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import When
from ripplewire_producers.replies import Answer, QuestionStatus
from ripplewire_producers.submissions import new_id
from ripplewire_producers.verbs.calling import Calling, as_json, given, segment
from ripplewire_producers.verbs.steps import Steps, verb
from ripplewire_producers.watches import StoredAnswer

_BATCH = 1_000
AnyAnswer = TypeVar("AnyAnswer", bound=Answer)


class AskingVerbs(Calling):
    @verb
    def ask(
        self,
        question: str,
        *,
        namespace: str = "default",
        strategy: str | None = None,
        strict: bool | None = None,
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        options: Mapping[str, Any] | None = None,
        ref: str | None = None,
        wait: bool = True,
    ) -> Steps[Answer]:
        """Queue a question. With `wait`, return once it is finished, however long the queue is."""
        how = {"strategy": strategy, "strict": strict, "options": options and dict(options)}
        clocks = {"at": at, "known_at": known_at, "position": position}
        body = {"question": question, "namespace": namespace, "ref": ref, **how, **clocks}
        answer = Answer.model_validate((yield from self._post("/v1/questions", body, params={"wait": wait})))
        return (yield from self._answered(answer)) if wait else answer

    @verb
    def ask_many(self, /, questions: Iterable[str], *, wait: bool = True, **how: Any) -> Steps[list[Answer]]:
        """Queue them all, so that the workers can batch. Takes the arguments of `ask`, and keeps the order."""
        if isinstance(questions, str):
            raise InvalidInput("questions", "must be a list of questions; one goes to `ask`")
        answers: list[Answer] = []
        for batch in batched(questions, _BATCH):
            body = as_json({"questions": {new_id(): given(how) | {"question": question} for question in batch}})
            reply = yield from self._call("PUT", "/v1/questions", content=body, resend=True)
            answers += map(Answer.model_validate, reply["questions"])
        if wait:
            for index, answer in enumerate(answers):
                answers[index] = yield from self._answered(answer)
        return answers

    @verb
    def answer(self, question_id: str, *, wait: bool = False) -> Steps[StoredAnswer]:
        """A question as it is or, with `wait`, once it is finished. `stands` says if its answer is still right."""
        answer = StoredAnswer.model_validate((yield from self._get(f"/v1/questions/{segment(question_id)}")))
        return (yield from self._answered(answer)) if wait else answer

    @verb
    def questions(
        self,
        *,
        namespace: str = "default",
        status: QuestionStatus | None = None,
        limit: int = 100,
        before: str | None = None,
    ) -> Steps[list[StoredAnswer]]:
        """Past and queued questions, newest first. `before` is the last `id` of a page."""
        reply = yield from self._get("/v1/questions", namespace=namespace, status=status, limit=limit, before=before)
        return [StoredAnswer.model_validate(answer) for answer in reply["questions"]]

    @verb
    def retry_question(self, question_id: str) -> Steps[Answer]:
        """Queue a failed question again."""
        return Answer.model_validate((yield from self._call("POST", f"/v1/questions/{segment(question_id)}/retry")))

    @verb
    def demos(
        self, *, namespace: str = "default", origin: str = "all", limit: int = 100, offset: int = 0
    ) -> Steps[list[dict[str, Any]]]:
        """The namespace's own demonstrations, oldest first, then the built-in ones."""
        reply = yield from self._get("/v1/demos", namespace=namespace, origin=origin, limit=limit, offset=offset)
        return list(reply["demos"])

    @verb
    def add_demos(
        self, demos: Iterable[Mapping[str, Any]], *, namespace: str = "default", origin: str = "imported"
    ) -> Steps[int]:
        """Returns how many were not there already."""
        added = 0
        for batch in batched(map(dict, demos), _BATCH):
            body = {"demos": batch, "origin": origin}
            added += (yield from self._post("/v1/demos", body, params={"namespace": namespace}))["added"]
        return added

    @verb
    def clear_demos(self, *, namespace: str = "default", origin: str = "all") -> Steps[int]:
        """Returns how many were removed. The built-in ones stay."""
        reply = yield from self._call("DELETE", "/v1/demos", params={"namespace": namespace, "origin": origin})
        return int(reply["removed"])

    def _answered(self, answer: AnyAnswer) -> Steps[AnyAnswer]:
        """The server holds each request for a while, so this does not spin."""
        while not answer.finished:
            answer = answer.model_validate((yield from self._get(f"/v1/questions/{segment(answer.id)}", wait=True)))
        return answer
