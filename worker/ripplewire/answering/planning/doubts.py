"""The words that a reading leaves out and that could change the answer. While there are any, it is not given."""

from collections.abc import Iterator

from ripplewire.answering.planning.clues import FAINT, Clues
from ripplewire.answering.planning.drafts import Job
from ripplewire.answering.planning.scoring import Omission, Scored
from ripplewire.answering.reading import Question
from ripplewire.language.roles import Role, is_a_sort
from ripplewire.language.wording import FORMS_OF_DO, PREPOSITIONS

_SLIGHT = 0.45  # an omission that costs less is as good as accounted for
_WELL_WORDED = 0.55
_SPEAKS_OF_MORE = 0.7  # a word that points this strongly to some relation is not just a turn of phrase


def is_plain_sailing(scored: Scored, clues: Clues) -> bool:
    """Every hop has a clear word or needs none, and nothing that matters is left over."""
    has_its_words = all(
        edge.job not in (Job.HOP, Job.RETURN, Job.FIGURE)
        or edge.unworded is not None
        or (word is not None and clues.gain(word, edge.relation) >= _WELL_WORDED)
        for edge, word in zip(scored.draft.edges, scored.words, strict=True)
    )
    if scored.draft.is_one_hop:
        has_its_words = clues.is_said_in_full(scored.draft.edges[0].relation)
    return has_its_words and not scored.misfits and all(omission.cost < _SLIGHT for omission in scored.omissions)


def doubts(question: Question, scored: Scored, clues: Clues) -> list[int]:
    """Token indexes."""
    found = [omission.place for omission in scored.omissions if _matters(question, scored, omission, clues)]
    return sorted({*found, *_beyond_a_noun(question, scored)})


def restrictions(scored: Scored) -> list[int]:
    """ "Which FEMALE senators" only describes a single answer, but would have to narrow a list."""
    return [
        omission.place for omission in scored.omissions if omission.role is Role.MODIFIER and omission.cost >= _SLIGHT
    ]


def _matters(question: Question, scored: Scored, omission: Omission, clues: Clues) -> bool:
    if omission.is_binding:
        return True
    draft = scored.draft
    if not draft.edges:
        return omission.role is not Role.LABEL or clues.names_a_relation(omission.place)
    if not draft.names and omission.role is Role.KIND:
        return not is_a_sort(question.word(omission.place))
    if omission.cost < _SLIGHT or omission.role in (Role.LABEL, Role.NONE):
        return False
    roles = question.roles(draft.names)
    # The one hop of a short question may be worded in any way, which is for the reranker and the model to judge.
    is_one_hop = draft.is_one_hop
    word = scored.words[0]
    has_a_word = (
        word is not None and clues.gain(word, draft.edges[0].relation) >= _WELL_WORDED and roles[word] is not Role.HEAD
    )
    if omission.role is Role.MODIFIER:
        noun = next(index for index in range(omission.place, len(roles)) if roles[index] is not Role.MODIFIER)
        return roles[noun] is Role.LINK and (has_a_word or not is_one_hop)
    if omission.role in (Role.LINK, Role.ASKED):
        other_links = sum(role in (Role.LINK, Role.ASKED) for role in roles) > 1
        return not is_one_hop or has_a_word or other_links
    means_another = max(clues.loudness(omission.place), clues.elsewhere(omission.place)) >= _SPEAKS_OF_MORE
    if is_one_hop and has_a_word and means_another and omission.role is Role.OTHER:
        return clues.gain(omission.place, draft.edges[0].relation) < FAINT
    if omission.role in (Role.HEAD, Role.KIND):
        return not is_one_hop and clues.loudness(omission.place) >= _SPEAKS_OF_MORE
    return not is_one_hop and (
        omission.cost > 1.0
        or not draft.names
        or None in scored.words
        or omission.place > max(filter(None, scored.words), default=0)
    )


def _beyond_a_noun(question: Question, scored: Scored) -> Iterator[int]:
    """ "The CEO of Acme" is a whole answer only to "who is…". Any other verb asks something more about that person."""
    draft = scored.draft
    hops = [word for edge, word in zip(draft.edges, scored.words, strict=True) if edge.job in (Job.HOP, Job.RETURN)]
    if not hops or hops[-1] is None or draft.give or not draft.names:
        return
    roles, noun = question.roles(draft.names), hops[-1]
    is_a_noun_phrase = noun < draft.names[0].first or question.word(noun - 1) == "'s"
    opening = [question.word(index) for index in range(max(noun, draft.names[0].first))]
    is_in_a_clause = "the" in opening and not {"that", "who", "which", "whose"}.isdisjoint(
        opening[opening.index("the") :]
    )
    if not (roles[noun] is Role.LINK and is_a_noun_phrase) and not is_in_a_clause and roles[noun - 1] is not Role.KIND:
        return
    for omission in scored.omissions:
        is_a_kind = omission.role is Role.HEAD and is_a_sort(question.word(omission.place))
        if omission.role in (Role.OTHER, Role.HEAD) and omission.cost > 0.2 and not is_a_kind:
            yield omission.place
    words = [token.word for token in question.tokens]
    if any(word is not None and roles[word] is Role.HEAD for word in hops):
        return
    if (
        words[-1] in PREPOSITIONS - {"of"}
        and len(words) - 1 not in draft.claimed
        and len(words) > draft.names[0].last
        and noun != len(words) - 2
        and roles[noun] is Role.LINK
    ):
        yield len(words) - 1
    if words[-1] in FORMS_OF_DO or words[0] == "how":
        yield 0
