"""Drive's two small languages: `fields`, which picks the parts of a reply, and `q`, which picks files."""

import operator
import re

from tests.standins.service import Refusal, moment


def _names(text, **nested):
    return dict.fromkeys(text.split()) | nested


USER = _names("kind displayName emailAddress me permissionId photoLink")
PERMISSION = _names(
    "kind id type role view domain emailAddress displayName deleted allowFileDiscovery expirationTime pendingOwner "
    "inheritedPermissionsDisabled",
    permissionDetails=_names("permissionType role inherited inheritedFrom"),
)
FILE = _names(
    "kind id name mimeType description createdTime modifiedTime version webViewLink webContentLink resourceKey trashed "
    "explicitlyTrashed parents driveId size md5Checksum sha1Checksum sha256Checksum headRevisionId fileExtension "
    "shared exportLinks permissionIds hasAugmentedPermissions inheritedPermissionsDisabled ownedByMe",
    capabilities=_names("canShare canDownload canEdit canListChildren"),
    shortcutDetails=_names("targetId targetMimeType targetResourceKey"),
    permissions=PERMISSION,
    owners=USER,
    lastModifyingUser=USER,
)
DRIVE = _names("kind id name")
KNOWN = {
    "drive#file": FILE,
    "drive#drive": DRIVE,
    "drive#fileList": _names("kind nextPageToken incompleteSearch", files=FILE),
    "drive#driveList": _names("kind nextPageToken", drives=DRIVE),
    "drive#permissionList": _names("kind nextPageToken", permissions=PERMISSION),
}
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
COMPARISONS |= {">=": operator.ge, "contains": operator.contains}
TERMS = {
    "name": (lambda file: file.title, str),
    "mimeType": (lambda file: file.media_type, str),
    "modifiedTime": (lambda file: file.edited, moment),
    "createdTime": (lambda file: file.created, moment),
}


def parse_fields(text, kind):
    """`a,b(c,d),e/f` as a tree, in which an empty branch means all of it."""
    tokens, tree = ["", *reversed(re.findall(r"\w+|\S", text))], {}

    def one(tree, known):
        name = tokens.pop()
        if name != "*" and name not in (known or ()):
            raise Refusal(400, f"Invalid field selection {name}", "invalidParameter")
        branch = tree.setdefault(name, {})
        if tokens[-1] == "/":
            tokens.pop()
            one(branch, known.get(name))
        elif tokens[-1] == "(":
            tokens.pop()
            several(branch, known.get(name), ")")

    def several(tree, known, end):
        one(tree, known)
        while (token := tokens.pop()) == ",":
            one(tree, known)
        if token != end:
            raise Refusal(400, f"Invalid field selection {text}", "invalidParameter")

    several(tree, KNOWN[kind], "")
    return tree


def select(value, tree):
    if not tree or "*" in tree:
        return value
    if isinstance(value, list):
        return [select(item, tree) for item in value]
    return {name: select(value[name], branch) for name, branch in tree.items() if name in value}


def parse_query(text):
    """A predicate on files."""
    tokens = re.findall(r"""'(?:\\.|[^'\\])*'|"[^"]*"|\w+|[<>!]=|\S""", text)[::-1]

    def took(word):
        return bool(tokens) and tokens[-1].lower() == word and tokens.pop()

    def string(token):
        if len(token) < 2 or token[0] not in "'\"":
            raise ValueError(token)
        return re.sub(r"\\(.)", r"\1", token[1:-1])

    def joined(word, combine, part):
        parts = [part()]
        while took(word):
            parts.append(part())
        return parts[0] if len(parts) == 1 else lambda file: combine(matches(file) for matches in parts)

    def expression():
        return joined("or", any, lambda: joined("and", all, term))

    def term():
        if took("not"):
            inner = term()
            return lambda file: not inner(file)
        if took("("):
            inner = expression()
            if not took(")"):
                raise ValueError(text)
            return inner
        left, sign, right = tokens.pop(), tokens.pop(), tokens.pop()
        if (sign, right) == ("in", "parents"):
            parent = string(left)
            return lambda file: bool(file.parent) and file.parent.id == parent
        compare = COMPARISONS[sign]
        if left == "trashed":
            wanted = {"true": True, "false": False}[right.lower()]
            return lambda file: compare(any(above.deleted for above in file.lineage()), wanted)
        read, convert = TERMS[left]
        value = convert(string(right))
        return lambda file: compare(read(file), value)

    try:
        matches = expression() if tokens else lambda file: True
        if tokens:
            raise ValueError(text)
    except (LookupError, ValueError):
        raise Refusal(400, "Invalid Value") from None
    return matches
