"""Masking the secrets that people paste into chat.

A secret is known by its own shape or by the name in front of it, never by looking random: hashes and ids are what
support needs to see. Every pattern is anchored and its repeats are bounded or possessive, so time is linear.
"""

import re
from collections.abc import Callable

MASK = "[redacted]"

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{1,50}-----|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{20,}+)*+)"
)
_VENDOR_TOKEN = re.compile(
    r"""(?<![\w-])(?:
        (?:xox[a-z](?:\.xox[a-z])?|xapp)-\d[\w-]{8,}+                   # Slack
      | (?:sk|tvly|glpat|pypi)-(?=[\w-]{0,60}[A-Z\d])[\w-]{20,}+        # OpenAI, Anthropic, Tavily, GitLab, PyPI
      | (?:[sr]k_(?:live|test)|whsec)_\w{10,}+                          # Stripe
      | (?:gh[pousr]|hf|npm|gsk|shp(?:at|ss|ca)|dop_v1)_[A-Za-z\d]{20,}+
      | (?:github_pat|lsv2_pt|lsv2_sk)_\w{20,}+
      | (?:AKIA|ASIA)[A-Z\d]{16}\b                                      # AWS
      | (?:AIza|GOCSPX-|ya29\.|ATATT|dckr_pat_|hvs\.)[\w=-]{20,}+
      | SG\.[\w-]{16,}+\.[\w-]{16,}+                                    # SendGrid
      | eyJ[\w-]{8,}+(?:\.[\w-]*+){2,4}(?<!\.)                          # JSON Web Token
      | [MNO][\w-]{22,27}\.[\w-]{6}\.(?=[\w-]{0,40}\d)[\w-]{27,}+       # Discord
      | \d{8,10}:AA[\w-]{30,}+                                          # Telegram
    )""",
    re.VERBOSE | re.ASCII,
)

_PASSWORD = r"pass(?:word|wd|phrase|code)|pwd|(?<![a-z])(?:pass|pw|mdp)|mot\ de\ passe|비밀번호|비번|패스워드|암호"
_KEY = r"""secret|token|credentials?|jeton|토큰|cl[ée]\ (?:d['’])?api|api\ ?키
    |(?:api|access|secret|private|account|signing|encryption|license|licence|subscription|master|auth|app)[ _-]?key"""
_NAME = rf"(?:(?P<password>{_PASSWORD})|{_KEY})"
_VALUE = r"""(?:(?P<quote>["'`])(?P<quoted>(?:\\.|(?!(?P=quote))[^\n\\]){1,4096}+)(?P=quote)
    |["'`]?(?P<bare>(?:(?![;&,]\w{1,30}[=:])[^\s"'`가-힣])++))"""
_FLAGS = re.VERBOSE | re.IGNORECASE

_ASSIGNED = re.compile(
    rf"""{_NAME}["'*`]{{0,2}}[ \t]{{0,20}}(?P<sign>=>|:=|[=:])(?:\*\*\ )?[ \t]{{0,20}}{_VALUE}""", _FLAGS
)
_OPTION = re.compile(rf"(?<![\w-])--(?:[a-z]{{1,20}}-){{0,2}}{_NAME}\ {_VALUE}", _FLAGS)
_TOLD = re.compile(
    rf"""{_NAME}(?:(?:\ (?:for|of|on|pour|de)(?:\ [^\s]{{1,40}}){{1,3}}?)?\ (?:is|was|est|c['’]est|to)(?:\ now)?:?
    |[은는이가을를])?\ {_VALUE}""",
    _FLAGS,
)
_PLACED = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s:/@]{0,128}:(?!\d{1,5}[/?,])(?P<secret>[^\s?,\"]{1,256}|[^\s/]{1,256})@(?=[\w\[])",
        r"jdbc:oracle:\w{1,8}:\w{1,64}/(?P<secret>[^\s@]{1,128})@",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,}+)",
        r"authorization[\"']?[ \t]{0,9}[:=][ \t]{0,9}[\"']?(?:basic|bearer|token|bot|apikey|ntlm|negotiate) "
        r"(?!(?:token|header|auth\w*)\b)(?P<secret>[\w.~+/=:-]{6,}+)",
        r"(?:authorization[\"']?: ?[\"']?|\bbearer )(?=[a-z._~+/-]{0,60}\d)(?P<secret>[a-z\d._~+/=-]{16,}+)",
        r"\bcookie: ?(?P<secret>[\w.-]{1,64}=[^\s\"';]++(?:; ?[\w.-]{1,64}=[^\s\"';]*+)*+)",
        r"[?&](?:sig|signature|x-amz-signature|key)=(?P<secret>[\w%+/=.-]{16,}+)",
        r"\bcurl\b[^\n]{0,200}? (?:-u|--user) ?[\"']?[^\s:]{1,100}:(?P<secret>[^\s\"']++)",
        r"\b(?:mysql|mysqldump|mariadb)\b[^\n]{0,200}? (?-i:-p)(?P<secret>\S{3,}+)",
        r"\b(?:sshpass|docker login)\b[^\n]{0,200}?(?<= )-p (?P<secret>\S++)",
        r"<(\w{0,20}(?:password|secret|token|apikey))>(?P<secret>[^<\n]{1,512})</\1>",
        r"\b(?:identified by|(?:with|encrypted) password) '(?P<secret>[^'\n]{1,128})'",
        r"\bcv[vc]2?(?: is|:|=)? ?(?P<secret>\d{3,4})\b",
    )
)
_CARD = re.compile(
    r"(?<![A-Za-z\d_./#-])(?<!\d{4} )(?=4|5[1-5]|2[2-7]|3[0-8]|6[025])"
    r"(?:\d{4}([ -]?)\d{4}\1\d{4}\1\d{4}|3\d{3}([ -]?)\d{6}\2\d{4,5})(?![A-Za-z\d_]|[.-]\d)"
)
_NAMED_AS_ID = re.compile(
    r"(?:(?<![a-z])id|(?-i:Id)|order|invoice|trace|tracking|ref|imei)(?: number)?\W{0,4}$", re.IGNORECASE
)

_PLACEHOLDER = re.compile(
    r"\$\{?[A-Z_]+\}?|\$[{(].*|\{\{.*|<.*>|%\w+%|%s|[*x•.]+|your[_ -].*|\[redacted.*", re.IGNORECASE
)
_NOT_A_VALUE = re.compile(
    r"""(?i:true|false|null|none|nil|undefined|yes|no|required|optional|missing|empty|invalid|expired|incorrect|wrong
        |string|str|reset|failed|denied|revoked|unknown)
    |(?i:err|error)[-_][\w-]+|[A-Z]{2,}(?:-[A-Z]+)*-\d+|[A-Z]{3,6}\d{3,5}[EW]|0x[\dA-Fa-f]{8}    # error codes
    |[A-Za-z_][\w.]*(?:\(\)?|[(\[]["']).*|(?:os|process|self|env|config|settings)\.[\w.\[]+|\w+[.\w]*\($     # code
    |https?://.*|(?:~|\.{1,2})?(?:/[a-z._-]+){2,}""",
    re.VERBOSE,
)
_DESCRIPTION = re.compile(r"(?i:\d+\+?-[a-z]+|(?:base|sha|aes|md|utf|rsa|oauth|v)-?[\d.]+(?:-[a-z]+)?|\S+@\S+\.[a-z]+)")
_ENDS_SENTENCE = ".,;:)]}?"


def mask(text: str) -> str:
    """The text with each secret replaced by `MASK`. Masking twice changes nothing more."""
    text = _VENDOR_TOKEN.sub(MASK, _PRIVATE_KEY.sub(MASK, text))
    for pattern in _PLACED:
        text = pattern.sub(_mask_placed, text)
    for pattern, is_secret in ((_ASSIGNED, _is_assigned), (_OPTION, _is_option), (_TOLD, _is_told)):
        text = _mask_named(text, pattern, is_secret)
    return _CARD.sub(_mask_card, text)


def _mask_placed(match: re.Match[str]) -> str:
    if _PLACEHOLDER.fullmatch(match["secret"]):
        return match[0]
    return match.string[match.start() : match.start("secret")] + MASK + match.string[match.end("secret") : match.end()]


def _mask_named(text: str, pattern: re.Pattern[str], is_secret: Callable[[re.Match[str], str], bool]) -> str:
    def replace(match: re.Match[str]) -> str:
        group = "quoted" if match["quoted"] else "bare"
        value = match[group] if match["quoted"] else match[group].rstrip(_ENDS_SENTENCE)
        harmless = not value or _PLACEHOLDER.fullmatch(value) or _NOT_A_VALUE.fullmatch(value[:200])
        start = match.start(group)
        if harmless or not is_secret(match, value):
            return match[0]
        return text[match.start() : start] + MASK + text[start + len(value) : match.end()]

    return pattern.sub(replace, text)


def _is_assigned(match: re.Match[str], value: str) -> bool:
    """After a colon may come a value or the rest of a sentence: "Password: reset it from the login page"."""
    before = match.string[max(0, match.start() - 40) : match.start()]
    if before.lower().endswith(("unexpected ", "next_page_", "nextpage", "csrf ")):
        return False
    if not match["password"] and len(value) < 6:
        return False
    if match["sign"] != ":" or _looks_made_up(match, value):
        return True
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\n", "\r")
    is_field = re.search(r"(?:^|[\n,{/]|: ?\S+ )[ \t\"'*-]*[\w.-]*$", before) is not None
    return is_field and bool(match["quoted"] or (ends_line and value == match["bare"]))


def _is_option(match: re.Match[str], value: str) -> bool:
    prose = (
        "option",
        "flag",
        "argument",
        "parameter",
        "is",
        "and",
        "or",
        "to",
        "in",
        "on",
        "for",
        "with",
        "does",
        "do",
    )
    return not value.startswith("-") and value.lower() not in prose and (bool(match["password"]) or len(value) >= 8)


def _is_told(match: re.Match[str], value: str) -> bool:
    said = match.string[match.start() : match.start("quoted" if match["quoted"] else "bare")]
    if match["password"] and re.search(r" (?:is|was|est):? [\"'`]$", said) and " " not in value:
        return True
    if match["password"] and match["password"].lower() == "pass":  # a verb, far more often
        return False
    return _looks_made_up(match, value) and not _DESCRIPTION.fullmatch(value[:200])


def _looks_made_up(match: re.Match[str], value: str) -> bool:
    """Unlike a word: it has a digit or a symbol within, and is as long as a password or a key would be."""
    if " " in value or len(value) < (6 if match["password"] else 12):
        return False
    odd = re.search(r"\d|\w[@#$%^&*!+]\w|[a-z][A-Z]{2}", value) is not None
    return odd and not re.fullmatch(r"[\d.:/TZ-]*[.:/-][\d.:/TZ-]*", value[:40])


def _mask_card(match: re.Match[str]) -> str:
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    is_id = _NAMED_AS_ID.search(match.string[max(0, match.start() - 20) : match.start()]) and match[0].isdigit()
    return MASK if luhn % 10 == 0 and not is_id else match[0]
