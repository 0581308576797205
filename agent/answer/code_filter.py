"""An error code is never answered with the fix of a code that only looks like it."""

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
    kept = [passage for passage in found.passages if not is_about_another_code(question, whole[passage.id])]
    naming = [passage for passage in kept if any(mentions_code(whole[passage.id], code) for code in asked)]
    if code_alone:
        kept = [*naming, *(passage for passage in kept if passage not in naming)]
    # The confidence was earned by the best passage; those behind it cannot inherit it.
    earned = bool(kept) and (kept[0] in naming or (kept[0] == found.passages[0] and not code_alone))
    return Found(tuple(kept), found.confidence if earned else 0.0)
