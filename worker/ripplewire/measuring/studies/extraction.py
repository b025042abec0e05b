"""Precision and recall of text extraction on the sentences and paragraphs of MQuAKE-CF-AKEW.json.

    python -m ripplewire.measuring.studies.extraction MQuAKE-CF-AKEW.json --sentences 100 --paragraphs 15

The ledger holds one invented fact for each of the file's relations, so it knows their names and none of the answers.
A proposal is right if its op, subject, relation and object all equal the edit's, as the ledger compares them.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ripplewire.core import Core
from ripplewire.extraction.findings import Extraction
from ripplewire.measuring.studies.news import in_short
from ripplewire.settings import load_settings
from ripplewire_producers.moments import Moment, now_micros
from ripplewire_producers.sources.files.benchmarks import edits_of
from ripplewire_producers.text import match_key

# The first of the shuffled edits were used to tune the prompt, and are left out of the measurement.
TUNED_ON = 36


def shuffled_edits(path: str) -> list[tuple[tuple[str, ...], tuple[str, str]]]:
    edits = {}
    for case in json.loads(Path(path).read_text()):
        for edit, rewrite in zip(edits_of(case), case["requested_rewrite"], strict=True):
            edits[tuple(edit.values())] = (rewrite["fact_new"], rewrite["fact_new_uns"])
    items = list(edits.items())
    random.Random(7).shuffle(items)
    return items


def measure(name: str, extract: Callable[[str], Extraction], examples: Sequence[tuple[tuple[str, ...], str]]) -> None:
    results = [extract(text) for _, text in examples]
    right = proposed = on_key = named = 0
    for (edit, text), result in zip(examples, results, strict=True):
        wanted = ("set", *map(match_key, edit))
        found = [
            tuple(map(match_key, (finding.op, finding.subject, finding.relation, finding.object)))
            for finding in result.findings
        ]
        right += wanted in found
        proposed += len(found)
        on_key += sum(finding[1:3] == wanted[1:3] for finding in found)
        named += any(finding[1::2] == wanted[1::2] for finding in found)
        if found != [wanted]:
            print(f"{'~' if wanted in found else 'x'} {text}\n    wanted {edit}")
            for line in [*map(in_short, result.findings), *(reason for _, reason in result.skipped)]:
                print(f"    {line}")
    print(f"{name}: recall {right}/{len(examples)}, precision {right}/{proposed}", end="; ")
    print(f"among proposals for the edit's key {right}/{on_key}; both names right {named}/{len(examples)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--sentences", type=int, default=100)
    parser.add_argument("--paragraphs", type=int, default=15)
    parser.add_argument("--skip", type=int, default=TUNED_ON)
    options = parser.parse_args()
    edits = shuffled_edits(options.file)
    with tempfile.TemporaryDirectory() as home:
        core = Core(load_settings(home=home, database_url=f"sqlite:///{home}/ledger.db"))
        relations = sorted({edit[1] for edit, _ in edits})
        core.ledger.record({"subject": "Someone", "relation": name, "object": "Something"} for name in relations)

        def extract(text: str) -> Extraction:
            return core.extractor.extract(text, Moment(now_micros()), core.ledger.snapshot())

        held_out = edits[options.skip :]
        measure("sentences", extract, [(edit, texts[0]) for edit, texts in held_out[: options.sentences]])
        measure("paragraphs", extract, [(edit, texts[1]) for edit, texts in held_out[: options.paragraphs]])
        core.close()


if __name__ == "__main__":
    main()
