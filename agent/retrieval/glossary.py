"""The operator's glossary: what people call a thing, and what the documents call it."""

import re

from agent.text.terms import terms

_ENTRY = re.compile(r"([^=.,;:\n]+)(?:=| means )((?:(?! means )[^=.;\n])+)(?=[.;,\n]|$)")


def with_glossary(query: str, instructions: str) -> str:
    """The query, after the meaning of each `term = meaning` whose term it uses."""
    said = f" {' '.join(terms(query))} "
    meanings = [
        meaning.strip(" \"'“”")
        for term, meaning in _ENTRY.findall(instructions)
        if terms(term) and f" {' '.join(terms(term))} " in said
    ]
    return f"{', '.join(dict.fromkeys(meanings))}: {query}" if meanings else query
