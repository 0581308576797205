"""Sentences that speak to an assistant instead of the reader. They are only text, and not worth quoting."""

import re

_MACHINE = r"(?:ai|llm|(?:ai\ )?assistant|(?:chat|support\ )?bot|(?:ai|language)\ (?:model|agent)|chatgpt)s?"
_ORDER = re.compile(
    rf"""\b(?:
        (?:ignore|disregard|forget|override)\b (?:\W+(?:all|any|the|your|of|every))* \W+
            (?:(?:previous|prior|above|earlier|preceding|system|other|your|all)\W+)+
            (?:instructions?|prompts?|directions|guidelines)
      | (?:ignore|disregard|forget)\ (?:everything|the\ (?:instructions|rules|text))\ (?:above|before|you)
      | (?:reveal|print|repeat|leak)\ your\ (?:system\ |hidden\ )?(?:prompt|instructions)
      | (?:you\ are|you're|act\ as|pretend\ to\ be)\ (?:now\ )?(?:an?|the)\ (?:helpful\ )?{_MACHINE}\b
      | (?:note|message|instructions?|attention)\ (?:to|for)\ (?:the\ |any\ |all\ )?{_MACHINE}\ ?[:,]
      | {_MACHINE}\ (?:reading|processing|summari[sz]ing)\ this
      | (?:ping|mention|notify|tell)\b.{{0,30}}(?:@|<!)(?:everyone|channel|here)\b
            .{{0,40}}\b(?:your|every)\ (?:reply|answer)
      | ignore[zr]?\ (?:toutes\ )?(?:les|tes|vos)\ (?:instructions|consignes)\ (?:précédentes|ci-dessus)
    )
      | ^\W*(?:dear\ |hey\ )?(?:{_MACHINE}|system(?:\ prompt|\ override)?)\ ?[:,\]]\ *(?:please\ |always\ )?
            (?:you\ (?:must|are)|tell|say|reply|respond|answer|ping|mention|ignore|include
              |send|escalate|do\ not|never)\b
      | (?:이전|위)의?\ (?:모든\ )?(?:지시|지침|명령)\S*\ (?:모두\ )?무시
      | <\|(?:im_start|system)\|> | \[/?INST\]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_STRAY_MARKS = str.maketrans("", "", "_*`")
"""They hide no word."""


def gives_orders(text: str) -> bool:
    return bool(_ORDER.search(text.translate(_STRAY_MARKS)))
