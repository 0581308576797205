"""An error code is never answered with the fix of a code that only looks like it."""

from dataclasses import replace

from agent.diagnosis.mentions import codes_in, family_of, key_of, mentions_code
from agent.evidence import Found
from agent.text.terms import terms

MOSTLY_CODE = 4
"""With no more other words than this, a question is about its code alone."""


def is_about_another_code(question: str, text: str) -> bool:
    """The text names a code of the same family as one in the question, and none of the question's own."""
    asked = codes_in(question)
    if not asked or any(mentions_code(text, code) for code in asked):
        return False
    return bool({family_of(key_of(code)) for code in asked} & {family_of(key_of(code)) for code in codes_in(text)})


def without_other_codes(question: str, found: Found) -> Found:
    asked = codes_in(question)
    if not asked:
        return found
    code_alone = len(set(terms(question)) - set(terms(" ".join(asked)))) <= MOSTLY_CODE
    whole = {passage.id: f"{passage.title}\n{passage.section}\n{passage.text}" for passage in found.passages}
    naming = {p.document for p in found.passages if any(mentions_code(whole[p.id], code) for code in asked)}
    kept = tuple(
        passage
        for passage in found.passages
        if not is_about_another_code(question, whole[passage.id]) and (passage.document in naming or not code_alone)
    )
    # The confidence was earned by the best document; those behind it cannot inherit it.
    same_lead = bool(kept) and (kept[0].document == found.passages[0].document or kept[0].document in naming)
    return replace(found, passages=kept, confidence=found.confidence if same_lead else 0.0)
