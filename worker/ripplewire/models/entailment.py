"""A judge that is an entailment (NLI) model."""

from collections.abc import Sequence
from typing import Any

from ripplewire.models.base import ModelError
from ripplewire.models.classifier import LONGEST_INPUT, Classifier
from ripplewire.models.judging import Claim
from ripplewire_producers.batching import batched

_BATCH = 12


class EntailmentJudge:
    def __init__(self, name: str) -> None:
        self._classifier = Classifier(name, "AutoModelForSequenceClassification")

    def weigh(self, claims: Sequence[Claim], deadline: float) -> list[float]:
        scores: dict[Claim, float] = {}
        for batch in batched(sorted(claims, key=lambda claim: len(claim.text)), _BATCH):
            with self._classifier.in_use() as (tokenizer, model):
                texts, statements = [claim.text for claim in batch], [claim.statement for claim in batch]
                pairs = tokenizer(
                    texts,
                    statements,
                    padding=True,
                    truncation=True,
                    max_length=LONGEST_INPUT,
                    split_special_tokens=True,
                    return_tensors="pt",
                )
                chances = model(**pairs).logits.float().softmax(-1)
                scores.update(zip(batch, chances[:, self._entailment(model)].tolist(), strict=True))
        return [scores[claim] for claim in claims]

    def _entailment(self, model: Any) -> int:
        for place, label in model.config.id2label.items():
            if label.lower() == "entailment":
                return int(place)
        raise ModelError(f"{self._classifier.name} cannot judge: none of its labels is 'entailment'")
