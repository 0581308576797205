"""What is left of a message without the words that ask for a workflow."""

import re

_RESEARCH = re.compile(
    r"""^.{0,60}?\b(?:research(?:\ (?:on|into|about))?|investigate(?:\ thoroughly)?|(?:deep[ -]dive
    |dig\ deep)(?:\ (?:on|into|in))?
    |(?:report|analysis|study|review|survey)\ (?:on|of|about|into)
    |(?:recherches?|rapport|étude|analyse)(?:\ \w+)?\ sur)[ ]
    |(?:[을를]|에\ (?:대해|관해)서?)?\ (?:(?:심층|자세히|철저히|깊이\ 있게)\ ?)?(?:조사
    |리서치)\ ?(?:좀\ )?(?:해|부탁).{0,12}$""",
    re.VERBOSE | re.IGNORECASE,
)
_PERSONA = re.compile(
    r"""^.{0,30}?\b(?:simulate|pretend\ (?:to\ be|you(?:['’]re|\ are))|act\ (?:as|like)|role[ -]?play(?:\ as)?
    |simule[zr]?
    |fais\ semblant\ d['’]être|joue[zr]?\ le\ rôle\ d['’e])\ ?""",
    re.VERBOSE | re.IGNORECASE,
)


def research_topic(text: str) -> str:
    return _RESEARCH.sub("", text, count=1).strip(" ?.") or text


def persona_topic(text: str) -> str:
    return _PERSONA.sub("", text, count=1).strip(" ?.") or text
