"""A message without its greeting and its thanks. No document holds them, so a search would count them against it."""

import re

_EMOJI = r"(?::[a-z+][\w+-]{0,30}:|[\U0001f300-\U0001faff\u2600-\u27bf\ufe0f]|[:;]-?[)(D])"
_GREETING = r"""
    (?:hi+|hello|hey+|hiya|howdy|yo|dear|greetings|(?:good\ )?(?:morning|afternoon|evening)|good\ day
      |bonjour|bonsoir|salut|coucou|안녕하세요|안녕)
    (?:\ (?:team|all|there|everyone|everybody|folks|guys|friends|support|bot|footnote|again|à\ tous|l['’]équipe))*"""
_PREFACE = r"""
    (?:sorry|apologies|excuse\ me|pardon|désolée?|죄송하지만|죄송한데)
      (?:\ (?:to\ (?:bother|bug|disturb|trouble)\ you(?:\ all|\ again)?|for\ the\ \w+\ question
        |if\ this\ (?:is|has\ been|was)\ [\w ]{1,25}?(?=[,.:;]|\ but)|de\ vous\ déranger))?
    |(?:(?:i\ have|i['’]ve\ got|got|just)\ )?(?:(?:a|one|another|une)\ )?
      (?:(?:quick|small|silly|dumb|stupid|newbie|noob|basic|last|more|petite)\ (?:one|q)
        |(?:(?:quick|small|silly|dumb|stupid|newbie|noob|basic|last|more|petite)\ )?question)(?:\ for\ you|\ here)?
    |(?:i\ )?hope\ (?:you(?:['’]re|\ are)(?:\ all)?(?:\ doing)?|all\ is)\ well
    |thanks|thank\ you|btw|by\ the\ way|질문\ ?(?:있습니다|있어요|드립니다)"""
_OPENING = re.compile(
    rf"""(?:\s*(?:{_EMOJI}
      |(?:{_GREETING}|{_PREFACE})(?:\ ?[,.!:;…]+(?=\s)|\ [-–—](?=\s)|(?=\ ?{_EMOJI}|\n|\ (?:how|i|can|what|but)\b))
        (?:\ but\b)?))+\s*""",
    re.VERBOSE | re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"""(?:(?<!\ba)(?<!\bthe)(?<!\bsay)(?<!\bof)(?:[\s,]+|(?<=[.?!]))
      (?:(?:(?:many|big)\ )?(?:thanks|thank\ you|thx|ty|merci)
          (?:\ (?:a\ lot|so\ much|very\ much|again|all|everyone|team|in\ advance|beaucoup|d['’]avance|par\ avance
            |for\ (?:your|any|the)\ (?:help|time)))*
        |cheers|tia|(?:(?:kind|best)\ )?regards|cordialement|please(?:\ help|\ advise)?|pls|plz|svp
        |(?:any\ help\ (?:is\ |would\ be\ )?)?(?:(?:much|greatly)\ )?appreciated|any\ (?:ideas?|pointers|help)
        |감사합니다|고맙습니다|부탁드립니다)(?P<asks>\?)?[.!]*
      |\s*{_EMOJI})\s*$""",
    re.VERBOSE | re.IGNORECASE,
)
_END_CHARS = 80


def without_courtesies(text: str) -> str:
    """The text itself, when it is nothing else."""
    opening = _OPENING.match(text[: 3 * _END_CHARS])
    bare = text[opening.end() if opening else 0 :].rstrip()
    for _ in range(5):
        if not (closing := _CLOSING.search(bare, max(0, len(bare) - _END_CHARS))):
            break
        bare = bare[: closing.start()]
        bare += "?" if closing["asks"] and bare[-1:].isalnum() else ""
    return bare if any(map(str.isalnum, bare)) else text
