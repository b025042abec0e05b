"""From a report's text to proposed events: the model reads each sentence, and code checks what it says."""

import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from time import monotonic
from typing import NamedTuple

from ripplewire.extraction.prompt import Statement, prompt_for, statements_in
from ripplewire.extraction.relations import Relations
from ripplewire.extraction.sentences import Sentence, sentences_of
from ripplewire.extraction.spans import find_name, full_name, is_called_former
from ripplewire.extraction.when import Dated, dates_in
from ripplewire.index.embeddings import Embeddings
from ripplewire.language.wording import plain
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.base import LanguageModel
from ripplewire_producers.errors import AmbiguousName, InvalidInput
from ripplewire_producers.events import parse_event
from ripplewire_producers.text import match_key

_SENTENCES_IN_FLIGHT = 8
_ENDING = re.compile(
    r"\b(?:no longer|step\w* (?:down|aside)|st(?:an|oo)d\w* down|resign\w*|quits?|retir\w+|leaves?|left|depart\w*"
    r"|fired|sacked|ousted|dismissed|removed|until|end(?:s|ed)|ceas\w+|sold|sells|divorc\w+)\b",
    re.I,
)
_LEAVING = re.compile(r"\b(?:no longer|step\w* down|st(?:an|oo)d\w* down|resign\w*|quits?|fired|sacked|ousted)\b", re.I)
_SUCCESSION = re.compile(r"\b(?:succe(?:ed|ssor)\w*|replac\w+|t(?:ak|ook)\w* over|appoint\w+|named|new)\b", re.I)
_REPLACING = r"\b(?:succeed(?:s|ed|ing)?|replac(?:e|es|ed|ing)|over from)"
_SINCE = frozenset({"on", "from", "since", "effective", "starting"})


class Finding(NamedTuple):
    op: str
    subject: str
    relation: str
    object: str
    valid_from: str | None
    text: str
    caution: str | None = None


@dataclass
class Extraction:
    findings: list[Finding] = field(default_factory=list)
    # Each sentence that gave nothing, and why.
    skipped: list[tuple[str, str]] = field(default_factory=list)


class _Unfounded(Exception):
    """The text does not bear the model's statement out."""


class Extractor:
    """Safe to share between threads."""

    def __init__(self, model: LanguageModel, embeddings: Embeddings, seconds_a_sentence: float) -> None:
        self._model = model
        self._embeddings = embeddings
        self._seconds = seconds_a_sentence

    def extract(self, text: str, reported: date, snapshot: Snapshot) -> Extraction:
        """Raises `ModelError` if any sentence gets no reply, so that a report is never half read."""
        sentences = sentences_of(unicodedata.normalize("NFC", text))
        relations = Relations(snapshot.relations(), self._embeddings)
        pool = ThreadPoolExecutor(_SENTENCES_IN_FLIGHT)
        try:
            replies = list(pool.map(lambda sentence: self._ask(sentence, relations), sentences))
        finally:
            pool.shutdown(cancel_futures=True)
        result, seen = Extraction(), set[tuple[str, ...]]()
        for sentence, statements in zip(sentences, replies, strict=True):
            findings, reason = [], sentence.skipped or "the model found no fact in it"
            for statement in statements:
                try:
                    finding = _checked(statement, sentence, reported, is_only=len(statements) == 1)
                    findings.append(_in_ledger_terms(finding, relations, snapshot))
                except (_Unfounded, InvalidInput) as error:
                    reason = f"dropped {' > '.join(statement[:3])}: {error}"
            if not findings:
                result.skipped.append((sentence.text, reason))
            for finding in _reconciled(findings):
                if (identity := tuple(map(match_key, finding[:4]))) not in seen:
                    seen.add(identity)
                    result.findings.append(finding)
                elif finding.valid_from:  # A headline's fact, which the story then dates.
                    result.findings = [
                        finding if not old.valid_from and tuple(map(match_key, old[:4])) == identity else old
                        for old in result.findings
                    ]
        return result

    def _ask(self, sentence: Sentence, relations: Relations) -> list[Statement]:
        if sentence.skipped:
            return []
        prompt = prompt_for(sentence, relations.listed_for(sentence.text))
        return statements_in(self._model.complete(prompt, monotonic() + self._seconds))


def _checked(statement: Statement, sentence: Sentence, reported: date, is_only: bool) -> Finding:
    text, earlier = sentence.text, sentence.earlier
    here = [find_name(name, text) for name in (statement.subject, statement.object)]
    subject = here[0] or find_name(statement.subject, earlier)
    value = here[1] or (here[0] and sentence.leans_on_earlier and find_name(statement.object, earlier))
    if not subject or not value:
        raise _Unfounded(f"the text does not name the {'object' if subject else 'subject'}")
    if plain(subject) == plain(value) or plain(value) == plain(statement.relation):
        raise _Unfounded("it says nothing")
    if len(statement.relation) > 60 or not re.search(r"[^\W\d]", statement.relation):
        raise _Unfounded("that is no relation")
    ends = _ends(statement, value, text)
    if not ends and is_called_former(statement.relation, text):
        raise _Unfounded("the text speaks of a former one")
    dates = [dated for dated in dates_in(text, reported) if dated.phrase not in f"{subject}\n{value}"]
    dated = _date_meant(statement, dates, is_only)
    caution = f"its date is unclear: the sentence says {(dated or dates[0]).phrase!r}" if dates else None
    valid_from = dated.iso if dated else None
    subject, value = full_name(subject, earlier), full_name(value, earlier)
    op = "end" if ends else "set"
    return Finding(op, subject, statement.relation, value, valid_from, text, None if valid_from else caution)


def _ends(statement: Statement, value: str, text: str) -> bool:
    """A small model confuses coming and going, so the sentence's own words have the last say."""
    if re.search(rf"{_REPLACING} {re.escape(value)}", text):
        return True
    if statement.ends:
        return bool(_ENDING.search(text))
    return bool(_LEAVING.search(text)) and not _SUCCESSION.search(text)


def _date_meant(statement: Statement, dates: Sequence[Dated], is_only: bool) -> Dated | None:
    pointed = set(re.findall(r"\w+", (statement.when or "").lower()))
    for dated in dates:
        words = set(re.findall(r"\w+", dated.phrase.lower()))
        if words <= pointed or (len(dates) == 1 and words & pointed):
            return dated
    if is_only and len(dates) == 1 and (dates[0].follows in _SINCE or dates[0].phrase[0].islower()):
        return dates[0]
    return None


def _in_ledger_terms(finding: Finding, relations: Relations, snapshot: Snapshot) -> Finding:
    subject, value = (_known_name(name, snapshot) for name in (finding.subject, finding.object))
    relation = relations.fit(finding.relation, finding.text.replace(finding.subject, "").replace(finding.object, ""))
    op, caution = finding.op, finding.caution
    parse_event({"subject": subject, "relation": finding.relation, "object": value})
    if relation is None:
        # With no relation to go by, a small model turns any commentary into three columns.
        is_named = not subject.islower() or bool(snapshot.known_names([subject]))
        if not is_named or (value.islower() and len(value.split()) > 2 and not re.search(r"\d", value)):
            raise _Unfounded("it is no fact about a named thing, and its relation is new")
        relation, caution = finding.relation, caution or "the ledger has no such relation yet"
    else:
        try:
            own, theirs = (snapshot.read(snapshot.entity(name), relation) for name in (subject, value))
            # The ledger shows which way round the relation goes: the value has one, and the subject has none.
            if own.state == "unknown" and theirs.state != "unknown" and _is_never_a_value(value, relation, snapshot):
                subject, value, own = value, subject, theirs
            op = "add" if op == "set" and len(own.facts) > 1 else op
        except AmbiguousName as error:
            caution = str(error)
    return finding._replace(op=op, subject=subject, relation=relation, object=value, caution=caution)


def _is_never_a_value(name: str, relation: str, snapshot: Snapshot) -> bool:
    """In a relation that chains, such as "reports to", one entity stands on both sides."""
    chains = any(
        snapshot.read(snapshot.entity(fact.object, fact.object_id), relation).state != "unknown"
        for fact in snapshot.sample(relation, 10)
    )
    return not chains and not snapshot.facts_naming(snapshot.entity(name), relation, limit=1)


def _known_name(name: str, snapshot: Snapshot) -> str:
    bare = re.sub(r"^the ", "", name, flags=re.I)
    unsuffixed = re.sub(r",? (?:Inc|Ltd|Corp|Co|plc|LLC|GmbH|AG|SA)\.?$", "", bare)
    spellings = [name, bare, f"the {bare}", f"{name}.", unsuffixed]
    known = snapshot.known_names(spellings)
    return next((known[spelling] for spelling in spellings if spelling in known), name.removeprefix("the "))


def _reconciled(findings: Sequence[Finding]) -> list[Finding]:
    """A successor makes the end of the predecessor needless, and several values of one key stand side by side."""
    result: list[Finding] = []
    for finding in findings:
        rivals = [other for other in findings if other[1:3] == finding[1:3] and other.object != finding.object]
        if finding.op == "end" and any(other.op == "set" for other in rivals):
            continue
        if finding.op == "set" and any(other.op == "set" for other in rivals):
            finding = finding._replace(op="add", caution="the sentence gave this relation several values")
        result.append(finding)
    return result
