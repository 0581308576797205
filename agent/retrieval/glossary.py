"""The operator's glossary: what people call a thing, and what the documents call it."""

import re

from agent.text.terms import terms

QUOTES = " \"'“”"
_ENTRY = re.compile(r"([^=.,;:\n]+)(?:=| means )((?:(?! means )[^=.;\n])+)(?=[.;,\n]|$)")


def with_glossary(query: str, instructions: str) -> str:
    """The query, after the meaning of each `term = meaning` whose term it uses."""
    said = f" {' '.join(terms(query))} "
    used = [
        entry for entry in _ENTRY.findall(instructions) if terms(entry[0]) and f" {' '.join(terms(entry[0]))} " in said
    ]
    for term, _ in used:  # with its capitals, it would count as a name that the documents lack
        query = re.sub(re.escape(term.strip(QUOTES)), lambda found: found[0].lower(), query, flags=re.IGNORECASE)
    meanings = dict.fromkeys(meaning.strip(QUOTES) for _, meaning in used)
    return f"{', '.join(meanings)}: {query}" if meanings else query
