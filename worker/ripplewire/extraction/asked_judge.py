"""A judge that is a language model, asked about each claim."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ripplewire.language.wording import one_line
from ripplewire.models.asking import whole_reply
from ripplewire.models.base import LanguageModel, Message, ModelError, Prompt
from ripplewire.models.judging import Claim

_CALLS_IN_FLIGHT = 16
_SCORES = {"yes": 0.98, "implied": 0.87, "no": 0.0}
_TASK = (
    "You check a statement against a news report. Answer yes if the report states it as a fact, or as a change that"
    " has been decided for a later date. Answer implied if it follows from the report without being stated. Answer no"
    " if the report does not say it, or gives it only as a rumour, talks, a bid, a condition, a demand, a forecast, a"
    " denied claim or something long past. Answer with one word."
)
_EXAMPLES = (
    (
        "Nordbank said that Ines Varga would take over as chair in June.",
        "Ines Varga is the new chair of Nordbank.",
        "yes",
    ),
    ("Orbis is in talks to buy Kite Labs.", "Orbis is the new owner of Kite Labs.", "no"),
    ("Tarn's mayor, Lena Fisk, sacked her press officer.", "Lena Fisk is no longer the mayor of Tarn.", "no"),
    ("Lena Fisk quit as mayor of Tarn on Friday.", "Lena Fisk is no longer the mayor of Tarn.", "yes"),
    ("Nordbank named Tom Ode as its treasurer.", "Tom Ode is the new chair of Nordbank.", "no"),
)


class AskedJudge:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model

    def weigh(self, claims: Sequence[Claim], deadline: float) -> list[float]:
        pool = ThreadPoolExecutor(_CALLS_IN_FLIGHT)
        try:
            return list(pool.map(lambda claim: self._score(claim, deadline), claims))
        finally:
            pool.shutdown(cancel_futures=True)

    def _score(self, claim: Claim, deadline: float) -> float:
        messages = [Message(role="system", content=_TASK)]
        for text, statement, verdict in _EXAMPLES:
            messages += [self._turn(text, statement), Message(role="assistant", content=verdict)]
        messages.append(self._turn(claim.text, claim.statement))
        prompt = Prompt(messages, max_tokens=40, stop=("\n", ".", ","), regex="|".join(_SCORES))
        reply = whole_reply(self._model, prompt, deadline)
        said = re.match(rf"\W*({'|'.join(_SCORES)})\b", reply.lower())
        if not said:
            raise ModelError(f"the judge answered {reply[:60]!r}, and not yes, implied or no")
        return _SCORES[said[1]]

    def _turn(self, text: str, statement: str) -> Message:
        return Message(role="user", content=f"Report: {one_line(text, 3_000)}\nStatement: {one_line(statement, 600)}")
