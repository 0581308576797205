"""Finding a value that is named as a secret: a name, something that links the two, and the value.

The surer the name and the link, the less is asked of the value. `password=tulip` is a secret, while in "the token is
X" or `STRIPE_KEY=X`, X must look made up.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

PATTERNS = tomllib.loads(files(__package__).joinpath("secrets.toml").read_text("utf-8"))
NAMES = {kind: "|".join(words) for kind, words in PATTERNS["names"].items()}

PLACEHOLDER = re.compile(
    r"\$\{?[A-Z_]+\}?|\$[{(].*|\{\{.*|<.*>|%\w+%|%s|[*x•.]+|your[_ -].*|.*\[redacted.*", re.IGNORECASE
)

_NAME = re.compile(
    rf"(?:(?P<password>{NAMES['passwords']})|{NAMES['keys']}|(?P<any_key>{NAMES['maybe']}))"
    r"(?=(?P<rest>(?:\\?[_.-][a-z\d]{1,20}+|(?-i:(?<=[a-z])[A-Z][a-z]{0,20}+)|\d{1,2}+){0,4}+)(?![a-z]))",
    re.IGNORECASE,
)
_WHICH = re.compile(rf"(?:[\W_]*(?:{NAMES['which']}))*", re.IGNORECASE)
_ABOUT = re.compile(rf".*(?:[\W_]|(?-i:(?=[A-Z][a-z])))(?:{NAMES['about']})", re.IGNORECASE)
_PUBLIC = re.compile(rf"(?:(?<![a-z])|(?-i:(?=[A-Z])))(?:{NAMES['public']})[\W_]{{0,2}}$", re.IGNORECASE)

_QUOTE = r"""\\{0,7}["']|`{1,3}|&quot;|%22"""
"""As it is, or escaped in a log line, a page or an address."""
_CLOSE = rf"(?:{_QUOTE}|[*_~\]]){{0,5}}"
_WHOSE = rf"(?:\ (?:{NAMES['whose']})(?:\ [^\s:]{{1,40}}){{1,4}}?)"
_FENCE = r"```\w{0,12}\r?\n"
_BELOW = rf"(?:\ {{0,20}}\r?\n[\ >]{{0,20}}){{1,2}}(?:{_FENCE}|[•*-]\ )?"
_LINK = re.compile(
    rf"""(?P<assigned>{_CLOSE}(?::\ str)?\ {{0,20}}(?:=>|:=|=(?!=)|%3[AD])\ {{0,20}}(?:\n{_FENCE})?
          | (?:{_QUOTE})?[,\s]{{1,20}}(?:{_QUOTE})?value(?:{_QUOTE})?\ ?[:=]\ ?      # name: X, value: Y
          | (?-i:(?<=[A-Z]))(?:{_QUOTE}),\ ?(?={_QUOTE})                             # define('DB_PASSWORD', 'X')
          | >(?=[^<\n]{{1,512}}</))
    | (?P<colon>(?:\ \([^()\n]{{1,30}}\))?{_CLOSE}\ {{0,20}}:(?:[*_~]{{1,5}}(?=\s))?\ {{0,20}}(?::[a-z_]{{2,30}}:\ )?
          (?P<below>(?:[|>]-?)?{_BELOW})?)
    | (?P<told>{_CLOSE}(?:{_WHOSE}?(?:\ (?:{NAMES["is"]})|['’]s)(?:\ now)?\ ?:?
          |(?P<whose>{_WHOSE}){_CLOSE}\ ?:[*_]{{0,3}}|\ +(?:->|[|–—→-]))(?:{_BELOW}|\s{{1,20}})
          |[은는이가을를は是为]\ ?|\((?={_QUOTE}))
    | (?P<to>\ to\ )
    | (?P<heading>{_CLOSE}{_BELOW})
    | \ {{1,20}}""",
    re.VERBOSE | re.IGNORECASE,
)
_VALUE = re.compile(
    rf"""b?(?P<quote>{_QUOTE}|\|\||\*{{1,2}}(?=\S+\*))(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){{1,4096}}+)(?P=quote)
    | (?:{_QUOTE})?(?P<bare>(?:(?!(?:[;&,]|%26)\w{{1,30}}(?:[=:]|%3D)|</|\]\(|\\+["'n])   # up to the next field
          (?:[^\s"'`가-힣ぁ-ゟ，。]|(?<=\w)["'](?=\w{{2}}))){{1,512}}+)""",
    re.VERBOSE,
)
_NOT_A_VALUE = re.compile(
    r"""(?i:true|false|null|none|nil|undefined|yes|no|required|optional|missing|empty|invalid|expired|incorrect|wrong
        |string|str|reset|failed|denied|revoked|unknown)|\W*
    |(?i:err|error)[-_][\w-]+|[A-Z]{2,}(?:-[A-Z]+)*-\d+|[A-Z]{3,6}\d{3,5}[EW]|0x[\dA-Fa-f]{8}    # error codes
    |(?:[a-z_]|\w+\.)[\w.]*\(.*|\w+\(\).*|(?:os|process|self|env|config|settings)\.[\w.\[]+|\w+[.\w]*[(\[]$  # code
    |(?:https?://|arn:).*|(?:~|\.{1,2})?(?:/[a-z._-]+){2}(?:/.*)?|\S+\.(?:pem|key|crt|p12|json)|\{".*""",
    re.VERBOSE,
)
_DESCRIPTION = re.compile(
    r"(?i:\d+\+?-[a-z]+|(?:base|sha|aes|md|utf|rsa|oauth|v)-?[\d.]+(?:-[a-z]+)?|\S+@\S+\.[a-z]+)|[\d.:/TZ-]*[.:/-][\d.:/TZ-]*"
)
_SLUG = re.compile(r"(?:[a-z]+\d{0,2}|[A-Z]+|\d{1,4})(?:[_.:/-]+(?:[a-z]+\d{0,2}|[A-Z]+|\d{1,4}))+|\d{1,15}[a-z]*")
"""An amount, or words and small numbers joined: the name of a thing, such as `db-credentials-v2`."""
_ODD = re.compile(r"\d|\w[@#$%^&*!+]\w|[a-z][A-Z]{2}")
_MIXED = re.compile(r"(?=.*[a-z]).*\d")
_FIELD = re.compile(r"""(?:^|[,{/|]|: ?\S+ )(?:[ \\"'*_>•-]|&quot;|%22)*(?:[\w.\\-]*|[A-Z][\w-]* )$""")
_OPTION = re.compile(r"(?<![\w-])--(?:[a-z]{1,20}-){0,2}$")
_SETTING = re.compile(r"\b(?:set|reset|chang|updat|rotat)", re.IGNORECASE)
_ERROR = re.compile(
    r"(?i:error|fail|invalid|wrong|incorrect|expired|bad|denied|unable|not)\b.*\n(?:[A-Z]{1,6}_?\d{3,7}|[a-z]+_[a-z_]+)$"
)
_ROWS = re.compile(r"(?:^[^\n|,]*+[|,].*+\n?){2,}+", re.MULTILINE)
_CELL = re.compile(r"(?:^|(?<=[|,])) *+([^|,\n]*+)", re.MULTILINE)
_ENDS_SENTENCE = ".,;:)]}?"


@dataclass(frozen=True, slots=True)
class Mention:
    before: str
    """The name's line, up to it."""
    is_password: bool
    is_sure: bool
    """Nothing in the name leaves room for doubt."""
    link: re.Match[str]
    value: str
    is_quoted: bool
    after: str
    """The rest of the value's line."""


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends."""
    done = 0
    for name in _NAME.finditer(text):
        if name.start() < done or _ABOUT.fullmatch(name["rest"]):
            continue
        link = _LINK.match(text, name.end("rest"))
        if not (link and (found := _VALUE.match(text, link.end()))):
            continue
        start = found.start("quoted" if found["quoted"] else "bare")
        value = found["quoted"] or found["bare"].rstrip(_ENDS_SENTENCE)
        before = text[max(0, name.start() - 60) : name.start()].rpartition("\n")[2]
        end = found.end() if found["quoted"] else start + len(value)
        mention = Mention(
            before=before,
            is_password=bool(name["password"]),
            is_sure=not name["any_key"] and bool(_WHICH.fullmatch(name["rest"])),
            link=link,
            value=value[:200],
            is_quoted=bool(found["quoted"]),
            after=text[end : end + 60].partition("\n")[0].rstrip(),
        )
        is_verb = name[0].lower() == "pass" and before[-1:] in " " and link.lastgroup in (None, "to")
        is_variable = value == name[0] and value.islower()  # api_key=api_key
        if not (is_verb or is_variable) and _is_secret(mention):
            done = start + len(value)
            yield start, done


def column_secrets(text: str) -> Iterator[tuple[int, int]]:
    """In a pasted table, the name heads a column."""
    for table in _ROWS.finditer(text):
        start, columns = table.start(), set()
        for place, row in enumerate(table[0].split("\n")):
            for column, cell in enumerate(_CELL.finditer(row)):
                value = cell[1].rstrip()
                is_word = 6 <= len(value) <= 200 and " " not in value
                if column in columns and is_word and _ODD.search(value) and not _is_no_value(value):
                    yield start + cell.start(1), start + cell.start(1) + len(value)
                elif place < 2 and (name := _NAME.fullmatch(value.strip("*"))) and not name["any_key"]:
                    columns.add(column)
            start += len(row) + 1


def _is_secret(mention: Mention) -> bool:
    value, link = mention.value, mention.link.lastgroup
    if _is_no_value(value):
        return False
    if not mention.is_password and (len(value) < 6 or _PUBLIC.search(mention.before) or _is_amount(value)):
        return False
    if link == "assigned":
        return mention.is_sure or _looks_made_up(mention)
    if link in ("colon", "told") and _ERROR.search(f"{mention.before}\n{value}"):
        return False
    if link == "heading":
        return mention.is_sure and not mention.after and bool(_FIELD.search(mention.before)) and _looks_made_up(mention)
    if link == "colon":
        return _follows_colon(mention)
    if link == "to":  # "changed my password to X", and not "export a password to 1Password"
        return bool(_SETTING.search(mention.before)) and _looks_made_up(mention)
    if mention.link["whose"] and not (mention.is_sure and _MIXED.match(value)):  # "password for account: ACME20931"
        return False
    if link == "told":
        is_one_quoted_word = mention.is_quoted and " " not in value
        return (mention.is_password and mention.is_sure and is_one_quoted_word) or _looks_made_up(mention)
    if _OPTION.search(mention.before):
        return not value.startswith("-") and (_looks_made_up(mention) or _is_argument(mention))
    return mention.is_sure and _looks_made_up(mention)


def _is_no_value(value: str) -> bool:
    return bool(PLACEHOLDER.fullmatch(value) or _NOT_A_VALUE.fullmatch(value))


def _is_amount(value: str) -> bool:
    """As in `max_token=100000`."""
    return len(value) < 12 and value.replace("_", "").replace(",", "").isdecimal()


def _follows_colon(mention: Mention) -> bool:
    """After a colon may come a value, an error's code, or more words: "Password: reset it from the login page"."""
    stands_alone = mention.is_quoted or not mention.after
    if mention.link["below"] and not stands_alone:
        return False
    return _looks_made_up(mention) or (mention.is_sure and stands_alone and bool(_FIELD.search(mention.before)))


def _is_argument(mention: Mention) -> bool:
    """In a command, more options follow or nothing does. In "How does --token authentication work?", words do."""
    is_command = mention.after.lstrip()[:1] in "-`\\|" or " -" in mention.before.rpartition(" ")[0]
    return mention.is_sure and (
        mention.is_quoted or (is_command and (mention.is_password or not mention.value.isalpha()))
    )


def _looks_made_up(mention: Mention) -> bool:
    """Unlike a word or a name: it has a digit or a symbol within, and is as long as a password or a key would be."""
    value, is_set = mention.value, mention.link.lastgroup == "assigned"
    if " " in value or len(value) < (6 if mention.is_password else 8 if is_set else 12):
        return False
    is_name = not (mention.is_password and mention.is_sure) and _SLUG.fullmatch(value)
    return bool(_ODD.search(value)) and not (is_name or _DESCRIPTION.fullmatch(value))
