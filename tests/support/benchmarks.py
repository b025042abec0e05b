"""Small made-up records in the shapes of the benchmark files."""


def mquake_case(case_id, questions, *hops):
    """Each hop is "subject | relation | object", with a leading * if an edit made it so."""
    triples = [hop.lstrip("*").split(" | ") for hop in hops]
    edits = [triple for hop, triple in zip(hops, triples, strict=True) if hop[0] == "*"]
    return {
        "case_id": case_id,
        "requested_rewrite": [
            {"prompt": f"The {relation} of {{}} is", "subject": subject, "target_new": {"str": value}}
            for subject, relation, value in edits
        ],
        "questions": questions,
        "new_answer": triples[-1][2],
        "new_answer_alias": [triples[-1][2] + " Town"],
        "new_single_hops": [
            {
                "question": f"What is the {relation} of {subject}?",
                "cloze": f"The {relation} of {subject} is",
                "answer": value,
            }
            for subject, relation, value in triples
        ],
        "orig": {"new_triples": triples, "new_triples_labeled": triples, "edit_triples": edits},
    }


def ferry_cases(count=6):
    """`count` sound cases, of which the odd ones lack an edit for their last hop, and one that an edit overwrites."""
    cases = [
        mquake_case(
            number,
            [
                f"Where is the operator of Line {number} based?",
                f"What is the headquarters of Line {number}'s operator?",
            ],
            f"*Line {number} | operator | Firm {number}",
            f"{'*' * (number % 2 == 0)}Firm {number} | headquarters | Port {number}",
        )
        for number in range(count)
    ]
    hops = ("*Night Boat | operator | Firm 0", "Firm 0 | headquarters | Old Port")
    return [*cases, mquake_case(count, ["Where is the operator of Night Boat based?"], *hops)]
