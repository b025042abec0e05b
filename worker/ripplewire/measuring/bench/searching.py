"""How often a search by a rare name finds its fact first."""

import random
from contextlib import closing
from itertools import product
from pathlib import Path

from ripplewire.core import Core
from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import Indexer
from ripplewire.index.search import search_facts
from ripplewire.measuring.bench.rig import Figures, private_settings, scaled

_SYLLABLES = ("bar", "del", "fen", "gor", "kal", "lin", "mor", "nes", "ost", "ril", "sten", "tav", "vik", "zan")
_KINDS = ("Holdings", "Foods", "Shipping", "Labs")
_QUERIES = {
    "chief executive": "who is the boss of {}",
    "headquarters": "where is {} based",
    "founder": "who started {}",
}
_ASKED = 150


def measure(folder: Path, redis_url: str, scale: float) -> Figures:
    """Made-up firms, named much alike. A query has the whole name, its first word, or that in lower case."""
    chance = random.Random(0)
    words = ["".join(parts).title() for parts in product(_SYLLABLES, repeat=3)]
    chance.shuffle(words)
    firms = [f"{word} {chance.choice(_KINDS)}" for word in words[: scaled(500, scale)]]
    keys = list(product(firms, _QUERIES))
    with closing(Core(private_settings(folder, redis_url))) as core, closing(EdgeStore(folder / "index")) as store:
        core.ledger.record({"subject": firm, "relation": name, "object": chance.choice(words)} for firm, name in keys)
        indexer = Indexer(core.ledger, core.encoder, store)
        while indexer.step():
            pass
        snapshot, asked = core.ledger.snapshot(), chance.sample(keys, min(_ASKED, len(keys)))

        def share_found_first(by_words: bool) -> float:
            found = 0
            for number, (firm, relation) in enumerate(asked):
                name = (firm, firm.split()[0], firm.split()[0].lower())[number % 3]
                [hit] = search_facts(snapshot, indexer, _QUERIES[relation].format(name), 1, by_words=by_words)
                found += (hit.fact.subject, hit.fact.relation) == (firm, relation)
            return 100 * found / len(asked)

        return {"% found first": share_found_first(True), "by meaning alone, % found first": share_found_first(False)}
