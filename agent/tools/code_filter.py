"""An error code is never answered with the fix of a code that only looks like it."""

from collections.abc import Sequence

from agent.citations.lines import lines_of, quotes_of
from agent.core.evidence import Claim, SearchResult
from agent.extractive.rendering import render
from agent.text.code_mentions import codes_in, family_of, key_of, mentions_code
from agent.text.terms import terms

MOSTLY_CODE = 4
"""With no more other words than this, a question is about its code alone."""


def is_about_another_code(question: str, text: str) -> bool:
    """The text names a code of the same family as one in the question, and none of the question's own."""
    asked = codes_in(question)
    if not asked or any(mentions_code(text, code) for code in asked):
        return False
    return bool({family_of(key_of(code)) for code in asked} & {family_of(key_of(code)) for code in codes_in(text)})


def own_rows(question: str, claims: Sequence[Claim]) -> list[Claim]:
    """When the best quote is a table of codes, only the rows of those that were asked about."""
    asked = codes_in(question)
    passages = dict.fromkeys(quote.passage for claim in claims[:1] for quote in claim.quotes)
    rows = [line for line in lines_of(passages) if asked and line.kind == "row"]
    own = [row for row in rows if any(mentions_code(row.plain, code) for code in asked)]
    is_code_table = own and any(codes_in(row.plain) for row in rows if row not in own)
    return [Claim(render(own), quotes_of(own))] if is_code_table else list(claims)


def without_other_codes(question: str, found: SearchResult) -> SearchResult:
    asked = codes_in(question)
    if not asked:
        return found
    code_alone = len(set(terms(question)) - set(terms(" ".join(asked)))) <= MOSTLY_CODE
    whole = {passage.id: passage.searched_text for passage in found.passages}
    kept = [passage for passage in found.passages if not is_about_another_code(question, whole[passage.id])]
    naming = [passage for passage in kept if any(mentions_code(whole[passage.id], code) for code in asked)]
    if code_alone:
        kept = [*naming, *(passage for passage in kept if passage not in naming)]
    # The confidence was earned by the best passage; those behind it cannot inherit it.
    earned = bool(kept) and (kept[0] in naming or (kept[0] == found.passages[0] and not code_alone))
    return SearchResult(tuple(kept), found.confidence if earned else 0.0)
