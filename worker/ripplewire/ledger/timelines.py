"""Each key's events as the rules make them act. With no rules, they come straight from the log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from sqlalchemy import bindparam, select

from ripplewire.ledger import refs
from ripplewire.ledger.identity import Identities, Key
from ripplewire.ledger.log import EARLIEST, EVENTS, KNOWN, LATEST, Log, just_after
from ripplewire.ledger.ranking import Verdicts, judge
from ripplewire.ledger.recorded import Order, Recorded
from ripplewire.ledger.rules import Rules
from ripplewire.ledger.statements import Statements
from ripplewire.ledger.tables import events
from ripplewire.ledger.timeline import Timeline, in_order, past

# Of a long history, at least this many of the latest events are judged together.
_TAIL = 200
# From this many partners on, reading all their events together is quicker than reading those that are needed.
_MANY_PARTNERS = 20
_RULES = EVENTS.where(events.c.subject_ref == refs.RULE)
_SOURCES = (
    select(events.c.source + "")  # Joining an empty string keeps the planner off the sources' index.
    .where(
        KNOWN,
        events.c.subject_ref.in_(bindparam("refs", expanding=True)),
        events.c.relation_key.in_(bindparam("relation_keys", expanding=True)),
    )
    .distinct()
)


@dataclass
class _Case:
    """The unretracted events that decide who is outranked on one key, from an instant on."""

    since: int
    events: Sequence[Recorded]
    ranks: set[int]
    verdicts: dict[int, Verdicts] = field(default_factory=dict)  # by the rank that was judged


class Timelines:
    """Remembers what it has read. For one thread."""

    def __init__(self, log: Log, identities: Identities) -> None:
        self._log, self._identities = log, identities
        self._with_far_ends: dict[Key, list[Recorded]] = {}
        self._listed: dict[Key, list[Recorded]] = {}
        self._cases: dict[Key, _Case] = {}

    @cached_property
    def rules(self) -> Rules:
        return Rules(self._log.fetch_live(_RULES) if self._log.features.rules else (), self._identities.same_relations)

    @cached_property
    def statements(self) -> Statements:
        return Statements(self._log, self._identities, self.rules)

    def has_inverse(self, key: Key) -> bool:
        return self.rules.inverse_of(min(key.relation_keys)) is not None

    def applied(self, key: Key, start: Order, *, backwards: bool = False) -> Iterator[Recorded]:
        """The events past `start` that are neither retracted nor outranked. Reads only as far as it is consumed."""
        live = self._log.live(self.listed(key, start, backwards=backwards, may_skip_retracted=True))
        return (event for event in live if not self.outranker(event)) if self.rules.has_ranks else live

    def listed(
        self,
        key: Key,
        start: Order,
        *,
        backwards: bool = False,
        source: str | None = None,
        may_skip_retracted: bool = False,
    ) -> Iterator[Recorded]:
        """The events past `start`, retracted and outranked ones too."""
        whole = self._listed_with_inverse(key) if self.has_inverse(key) else self.statements.loaded(key)
        if whole is not None:
            return (event for event in past(whole, start, backwards) if source in (None, event.source))
        stored = self._log.timeline(
            key.entity.refs,
            key.relation_keys,
            start,
            backwards=backwards,
            source=source,
            may_skip_retracted=may_skip_retracted,
        )
        return map(self.rules.acting, stored) if self.rules else stored

    def preload(self, keys: Sequence[Key]) -> list[Key]:
        """Reads many keys in a few statements, unless their histories are long. Returns those now in memory."""
        self.statements.load_own((key for key in keys if not self.has_inverse(key)), only_short=True)
        self._load_with_partners([key for key in keys if self.has_inverse(key)])
        return [key for key in keys if self.statements.loaded(key) is not None]

    def partners(self, key: Key) -> dict[Key, Recorded]:
        """The inverse keys of the values that a key has had, each with the first statement of that value."""
        found: dict[Key, Recorded] = {}
        for event in self._log.live(self.statements.of_both_sides(key)):
            if event.states_a_value and (partner := self._far_key(event)) and partner != key:
                found.setdefault(partner, event)
        return found

    def outranker(self, event: Recorded) -> Recorded | None:
        """The higher-ranked statement that stops an unretracted event, on its own key or on the inverse one."""
        rank, written = self.rules.rank_of(event.source), event.written
        if not self.rules.has_ranks or rank == self.rules.highest_rank:
            return None
        if not (key := self._identities.key_edited_by(written)):
            return None
        holder = self._verdicts(key, rank, written.valid_from).holder.get(written.position)
        # On the inverse key, all but a `set` touch only the same fact, which has just been looked at.
        if not holder and (far := self._far_key(written)) and self.statements.is_replaced_from_afar(far):
            return self._verdicts(far, rank, written.valid_from).holder.get(written.position)
        return holder

    def stopped_by(self, key: Key, holder: Recorded, instant: int) -> list[Recorded]:
        """The events up to `instant` that a statement has outranked, in order."""
        if not self.rules.has_ranks:
            return []
        own_rank = self.rules.rank_of(holder.source)
        lower = [rank for rank in self._case(key, holder.valid_from).ranks if rank < own_rank]
        verdicts = [self._verdicts(key, rank, holder.valid_from) for rank in lower]
        stopped = in_order(event for one in verdicts for event in one.stopped.get(holder.position, ()))
        return list(takewhile(lambda event: event.valid_from <= instant, stopped))

    def _far_key(self, event: Recorded) -> Key | None:
        turned = self.rules.turned(event)
        return self._identities.key_edited_by(turned) if turned else None

    def _load_with_partners(self, keys: Sequence[Key]) -> None:
        statements = self.statements
        statements.load_both_sides(keys)
        partners = {partner for key in keys if key not in self._with_far_ends for partner in self.partners(key)}
        statements.load_own(partners)
        are_all_judged = self.rules.has_ranks and len(partners) >= _MANY_PARTNERS
        statements.load_both_sides(key for key in partners if are_all_judged or statements.is_replaced_from_afar(key))

    def _candidates(self, key: Key) -> list[Recorded]:
        """A key's statements, and as an `end` of each of its values, whatever clears that value's own key.

        When Bo's spouse is set to Cy, that is an `end` of Bo as the spouse of Ann.
        """
        if key not in self._with_far_ends:
            self._load_with_partners([key])
            far_ends = [
                _as_end_of(statement, cause)
                for partner, statement in self.partners(key).items()
                for cause in self.statements.clearing(partner)
                if not cause.object_ref or self._identities.value_of(cause) != key.entity.key
            ]
            self._with_far_ends[key] = in_order([*self.statements.of_both_sides(key), *far_ends])
        return self._with_far_ends[key]

    def _listed_with_inverse(self, key: Key) -> list[Recorded]:
        """Of the far ends, only those that end something: Bo's later marriages are no part of Ann's history."""
        if key not in self._listed:
            stated = {event.position for event in self.statements.of_both_sides(key)}
            timeline, listed = Timeline(self._identities.value_of), []
            for event in self._candidates(key):
                applies = not self._log.is_retracted(event) and not self.outranker(event)
                if event.position in stated or (applies and timeline.would_close(event)):
                    listed.append(event)
                if applies:
                    timeline.apply(event)
            self._listed[key] = listed
        return self._listed[key]

    def _verdicts(self, key: Key, rank: int, instant: int) -> Verdicts:
        """An event's verdict rests only on those of higher ranks, so this recursion ends."""
        case, rank_of = self._case(key, instant), self.rules.rank_of
        if rank not in case.verdicts:
            case.verdicts[rank] = judge(
                case.events if max(case.ranks, default=rank) > rank else (),
                lambda event: rank_of(event.source) == rank,
                lambda event: rank_of(event.source) > rank and not self.outranker(event),
                self._identities.value_of,
            )
        return case.verdicts[rank]

    def _case(self, key: Key, instant: int) -> _Case:
        if key not in self._cases or instant < self._cases[key].since:
            if self.has_inverse(key):
                self._cases[key] = self._whole_case(self._candidates(key))
            elif key not in self._cases and not self.preload([key]) and (tail := self._tail(key)).since <= instant:
                self._cases[key] = tail
            else:
                self._cases[key] = self._whole_case(self.statements.own(key))
        return self._cases[key]

    def _whole_case(self, timeline: Iterable[Recorded]) -> _Case:
        live = list(self._log.live(timeline))
        return _Case(EARLIEST, live, {self.rules.rank_of(event.source) for event in live})

    def _tail(self, key: Key) -> _Case:
        """Nothing matters from before an event of the key's highest rank that cleared it."""
        wanted = {"refs": sorted(key.entity.refs), "relation_keys": sorted(key.relation_keys)}
        ranks = {self.rules.rank_of(source) for (source,) in self._log.rows(_SOURCES, **wanted)}
        if len(ranks) == 1:
            return _Case(EARLIEST, [], ranks)
        since, tail = EARLIEST, list[Recorded]()
        for event in self._log.live(self.listed(key, just_after(LATEST), backwards=True)):
            if event.valid_from < since:
                break
            tail.append(event)
            if len(tail) >= _TAIL and event.clears_key and self.rules.rank_of(event.source) == max(ranks):
                since = event.valid_from
        return _Case(since, tail[::-1], ranks)


def _as_end_of(statement: Recorded, cause: Recorded) -> Recorded:
    fields = ("subject", "subject_id", "subject_ref", "relation", "relation_key", "object", "object_id", "object_ref")
    return cause.acting_as(op="end", valid_to=None, **{name: getattr(statement, name) for name in fields})
