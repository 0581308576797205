"""reStructuredText through docutils, with plain stand-ins for the directives and roles that Sphinx would add."""

import re
from itertools import takewhile
from typing import Any

from bs4 import Tag
from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, Parser, directives, roles
from docutils.parsers.rst.states import Inliner
from docutils.statemachine import StringList

from agent.knowledge.readers.base import Content, decode
from agent.knowledge.readers.html import parse, to_markdown
from agent.knowledge.readers.markdown import first_heading
from agent.settings.ingest import IngestSettings

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "traceback": True,
    "doctitle_xform": False,
    "initial_header_level": 1,
    "embed_stylesheet": False,
    "syntax_highlight": "none",
    "line_length_limit": 10**6,
}
_DIRECTIVE = re.compile(r"\.\. +(?:\|[^|\n]+\| +)?([\w:+.-]+?) ?::")
_ROLE = re.compile(r":([\w:+.-]{1,80}):`")
_LONGEST_PARAGRAPH = 5000
_ENDLESS_NAME = re.compile(r"(?<![\w:+.-])[\w:+.-]{200}")
_OPTION = re.compile(r"\s*:([\w -]+):(?: +(.*))?$")

_LEFT_TO_DOCUTILS = {"attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"}
_LEFT_TO_DOCUTILS |= {"admonition", "topic", "rubric", "table", "list-table", "csv-table", "replace", "unicode"}
_LEFT_TO_DOCUTILS |= {"epigraph", "highlights", "pull-quote", "compound", "parsed-literal"}
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "prompt", "math", "ipython"}
_SILENT = {"toctree", "contents", "index", "include", "literalinclude", "raw", "meta", "todo"}
_SILENT |= {"highlight", "module", "currentmodule", "testsetup", "testcleanup", "autosummary", "role", "default-role"}
_SILENT |= {"graphviz", "mermaid", "sectionauthor", "moduleauthor", "sectnum", "tabularcolumns", "program", "title"}
_WRAPPERS = {"only", "container", "sidebar", "glossary", "hlist", "tabs", "tab-set", "grid", "rst-class", "ifconfig"}
_LABELS = {
    "seealso": "See also",
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
    **dict.fromkeys(["tab", "tab-item", "group-tab", "dropdown", "card", "grid-item-card", "collapse"], ""),
}
_PYTHON_OBJECTS = {"function", "class", "method", "attribute", "exception", "data"}
_PROSE_ROLES = {"ref", "doc", "term", "guilabel", "menuselection", "abbr", "user", "dfn", "download", "numref", "any"}
_BUILT_IN_ROLES = {"emphasis", "strong", "literal", "sub", "sup", "subscript", "superscript", "title-reference"}
_PREFIXES = {"issue": "#", "pr": "#", "pep": "PEP ", "rfc": "RFC "}


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    source = decode(data)
    for directive in {found.lower() for found in _DIRECTIVE.findall(source)} - _LEFT_TO_DOCUTILS:
        directives.register_directive(directive, _AnyDirective)
    for role in {found.lower() for found in _ROLE.findall(source)} - _BUILT_IN_ROLES:
        roles.register_local_role(role, _any_role)
    page = parse(publish_parts(source, parser=_parser(), writer="html5", settings_overrides=_SETTINGS)["body"])
    _drop_numbered_ids(page)
    text = to_markdown(page)
    return Content(text, "converted", first_heading(text))


def _parser() -> Parser:
    """Docutils takes quadratic time over a paragraph's markup, so one that no person would write is left as text."""
    inliner = Inliner()
    marked_up = inliner.parse

    def parse_inline(text: str, *context: Any) -> Any:
        is_prose = len(text) <= _LONGEST_PARAGRAPH and not _ENDLESS_NAME.search(text)
        return marked_up(text, *context) if is_prose else ([nodes.Text(text)], [])

    inliner.parse = parse_inline  # type: ignore[method-assign, assignment]  # a subclass would lose its patterns
    return Parser(inliner=inliner)


def _drop_numbered_ids(page: Tag) -> None:
    """A repeated heading gets a numbered id that differs between versions. Its label or its parent's id is safer."""
    ids = {element["id"] for element in page.find_all(id=True)}
    for section in page.find_all("section", id=True):
        stem, _, number = str(section["id"]).rpartition("-")
        if number.isdecimal() and stem in ids:
            del section["id"]


class _AnyDirective(Directive):
    """Declares no arguments or options, so docutils refuses none and hands them over as content."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        kind = self.name.lower().rpartition(":")[2]
        argument = self.block_text.partition("\n")[0].partition("::")[2].strip()
        body = self.content[1:] if argument else self.content[:]
        given = list(takewhile(bool, map(_OPTION.match, body)))
        options, body = {option[1]: option[2] or "" for option in given if option}, body[len(given) :]
        if kind in _SILENT or (kind, argument) == ("only", "latex") or (kind.startswith("auto") and not any(body)):
            return []
        if kind in ("image", "figure"):
            # In a substitution, the name stands in for a missing label. No address is passed on, so none is opened.
            parent = self.state.parent
            names = parent["names"] if isinstance(parent, nodes.substitution_definition) else []
            words = options.get("alt") or " ".join(names)
            return [nodes.image(uri="", alt=words), *self._parsed(body)]
        if kind in _CODE:
            code = "\n".join(body).strip("\n") or argument
            return [nodes.literal_block(code, code, classes=[f"highlight-{argument}"] if argument.isalnum() else [])]
        if kind in _WRAPPERS or not (argument or kind in _LABELS):
            return self._parsed(body)
        if kind in _LABELS:
            label = f"{_LABELS[kind]} {argument}".strip().rstrip(".:")
            return [*self._parsed(StringList([f"{label}:"])), *self._parsed(body)]
        return [self._definition(kind, argument, options, body)]

    def _definition(self, kind: str, name: str, options: dict[str, str], body: StringList) -> nodes.Node:
        """A setting, an option or a function, under the anchor that Sphinx gives it."""
        word = re.split(r"[\s(,=]", name)[0]
        if kind in ("option", "cmdoption"):
            anchor = f"cmdoption-{word.lstrip('-')}"
        else:
            anchor = word if kind.startswith("auto") or kind in _PYTHON_OBJECTS else f"{kind}-{word}"
        facts = [f"{key.capitalize()}: {options[key]}" for key in ("type", "default") if options.get(key)]
        shown = [*self._parsed(body), *(node for fact in facts for node in self._parsed(StringList([fact])))]
        term = nodes.term("", "", nodes.literal(name, name), ids=[anchor])
        return nodes.definition_list("", nodes.definition_list_item("", term, nodes.definition("", *shown)))

    def _parsed(self, lines: StringList) -> list[nodes.Node]:
        holder = nodes.container()
        self.state.nested_parse(lines, self.content_offset, holder)
        return list(holder.children)


def _any_role(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[Any], list[Any]]:
    kind = name.lower().rpartition(":")[2]
    text = nodes.unescape(text)
    if kind in ("strike", "del", "strikethrough"):
        return [nodes.inline(raw, text, classes=["strike"])], []
    if text.endswith(">") and (title := text.rpartition("<")[0].rstrip()):
        words = title
    elif kind in ("ref", "doc"):
        words = text.rpartition(":")[2].rpartition("/")[2].replace("-", " ").replace("_", " ")
    else:
        words = _PREFIXES.get(kind, "") + (text.rpartition(".")[2] if text.startswith("~") else text).lstrip("!")
    return [nodes.Text(words) if kind in _PROSE_ROLES or kind in _PREFIXES else nodes.literal(raw, words)], []
