"""Which of a folder's or a zip's files are documents."""

from agent.knowledge.readers import SUFFIXES, suffix

_HIDDEN = (".", "~$")  # Office keeps a lock file beside each open document
_NOT_DOCUMENTS = {"node_modules", "__pycache__", "__MACOSX", "site-packages"}
_BARE_NAMES = {"readme", "faq", "changelog", "changes", "install", "news"}


def is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN) or name in _NOT_DOCUMENTS


def is_document(name: str) -> bool:
    return suffix(name) in SUFFIXES or name.lower() in _BARE_NAMES
