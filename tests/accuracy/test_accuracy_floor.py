"""A floor under the planner's accuracy, on the real encoder and reranker.

The questions are model-written and model-labelled, and the planner was tuned on them. The scripted model knows
nothing and agrees to everything, as a small model tends to, so each wrong answer is one that code let through.
"""

from pathlib import Path

import pytest

from ripplewire.measuring.evaluation.question_sets import SetSetup, read_question_set
from ripplewire.measuring.evaluation.run import Equipment, evaluate_set
from support.answering import ScriptedModel

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["harbour", "firms"])
def test_most_questions_are_answered_rightly_and_hardly_any_wrongly(name, tmp_path, encoder, reranker):
    model = ScriptedModel()
    model.script |= {"judge": "Yes", "same name": "Yes", "plan": "it > thing"}
    questions = read_question_set(*((HERE / f"{name}.{part}.jsonl").read_bytes() for part in ("questions", "events")))
    summary = evaluate_set(questions, SetSetup(split="all"), Equipment(model, encoder, reranker, 1), tmp_path / "run")
    assert summary.right.right >= 0.92 * summary.right.of, summary.by_kind
    assert summary.wrong.right <= 0.02 * summary.wrong.of, summary.by_kind
