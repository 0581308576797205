"""The words that stand for a picture or an icon, in any format."""

import re
from pathlib import PurePosixPath

from agent.text.plain import one_line

_SET = r"(?:fa|bi|mdi|ri|ti|ph|pi|bx|la|ion|lucide|feather|tabler|[a-z-]*icons?)"
_LOOK = r"(?:mark|circle|square|fill|filled|solid|outline|bold|thick|heavy|lg|o|icon|green|red|\d\d)"
# After a set's name, another word makes another icon: `fa-money-check`. Elsewhere "x" is an axis: `border-x`.
_ICON = re.compile(
    rf"(?:(?:{_SET}[-_:]+)*(?:{_LOOK}[-_:]+)*|(?!{_SET}[-_:])(?:[a-z\d]+[-_:]+){{1,4}}(?!x(?!mark)))"
    rf"(?:(?P<yes>check|tick|yes)|cross|x|times|close|no)(?:mark)?(?:[-_]+{_LOOK})*"
)
_PICTURE_FILE = re.compile(r".*\.(?:png|jpe?g|gif|svg|webp|avif|bmp|tiff?|emf)", re.IGNORECASE)
_GUESSED = ("Description automatically generated", "AI-generated content may be incorrect")
"""How Office marks the labels that it makes up."""
_FEWEST_WORDS = 4


def sign_named(name: str) -> str:
    """Icon sets agree on what to call a tick and a cross: `fa-check`, `x-circle`, `CheckIcon`."""
    icon = _ICON.fullmatch(re.sub(r"(?<=[A-Za-z])(?=[A-Z][a-z])", "-", name[:60]).lower())
    return ("✓" if icon["yes"] else "✗") if icon else ""


def picture_words(label: str, *, describing_only: bool = False) -> str:
    """In brackets, since they are no part of the sentence. With `describing_only`, not a logo's or a badge's name."""
    label = one_line(label)
    if label.startswith(("(", "\\[")) and label.endswith((")", "\\]")):
        label = label.strip("()[]\\")
    is_unwritten = _PICTURE_FILE.fullmatch(label) or any(mark in label for mark in _GUESSED)
    if is_unwritten or (describing_only and len(label.split()) < _FEWEST_WORDS):
        return ""
    return f"({label})" if any(map(str.isalnum, label)) else label


def unlabelled_picture(address: str) -> str:
    """For a picture that is all of a table's cell, which must not pass for an empty one."""
    name = file_name(address)
    return sign_named(name) or f"({name or 'picture'})"


def file_name(address: str) -> str:
    return "" if address.startswith("data:") else PurePosixPath(address.partition("?")[0].rpartition("#")[2]).stem
