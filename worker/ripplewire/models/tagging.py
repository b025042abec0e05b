"""Finding the names in a text, and whether each is a person's, an organisation's or a place's."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ripplewire.models.classifier import LONGEST_INPUT, Classifier
from ripplewire_producers.batching import batched

_BATCH = 16


class Tag(NamedTuple):
    start: int
    end: int
    label: str  # PER, ORG, LOC, or another for any other name


class Tagger(Protocol):
    def tag(self, sentences: Sequence[str]) -> list[list[Tag]]:
        """Raises `ModelError`. Safe to call from many threads."""
        ...


class NameTagger:
    """A token classifier with labels such as B-PER, I-PER and O."""

    def __init__(self, name: str) -> None:
        self._classifier = Classifier(name, "AutoModelForTokenClassification")

    def tag(self, sentences: Sequence[str]) -> list[list[Tag]]:
        tags: dict[str, list[Tag]] = {}
        for batch in batched(sorted(set(sentences), key=len), _BATCH):
            with self._classifier.in_use() as (tokenizer, model):
                inputs = tokenizer(batch, padding=True, truncation=True, max_length=LONGEST_INPUT, return_tensors="pt")
                chosen = model(**inputs).logits.argmax(-1).tolist()
                for row, sentence in enumerate(batch):
                    tags[sentence] = _joined(inputs[row], [model.config.id2label[place] for place in chosen[row]])
        return [tags[sentence] for sentence in sentences]


def _joined(encoding: Any, labels: Sequence[str]) -> list[Tag]:
    """A word has the label of its first piece, and an I- label continues the name before it."""
    tags: list[Tag] = []
    previous_word, is_open = None, False
    for word, (start, end), label in zip(encoding.word_ids, encoding.offsets, labels, strict=True):
        if word is None:
            continue
        if is_open and (word == previous_word or label.startswith("I-")):
            tags[-1] = tags[-1]._replace(end=end)
        elif word != previous_word:
            is_open = label != "O"
            if is_open:
                tags.append(Tag(start, end, label.rpartition("-")[2]))
        previous_word = word
    return tags
