"""A Notion export, as Markdown and CSV or as HTML. A page's file name ends in its id."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from textwrap import dedent, indent
from urllib.parse import unquote

from agent.knowledge import readers
from agent.knowledge.connectors.files import Skipped
from agent.knowledge.connectors.zip_entries import Entry, Member
from agent.knowledge.readers import html
from agent.knowledge.readers.base import Content, decode
from agent.knowledge.readers.callouts import make_callout
from agent.knowledge.readers.html_tree import HEADINGS, attribute, refill, remove
from agent.knowledge.readers.notion import SITE
from agent.text.markdown import link, quoted, segments
from agent.text.plain import one_line

PAGE = re.compile(r"(?:^|[ /])([0-9a-f]{32})(?:_all)?\.(md|html|csv)$")
_CALLOUT = re.compile(r"^( *)<aside> *\n((?:(?!<aside>).)*?)\n *\n *</aside> *$", re.MULTILINE | re.DOTALL)
_RELATION = re.compile(rb" \(\S{0,1000}?[0-9a-f]{32}\.(?:md|html|csv)\)")
_TABLE = re.compile(r"^ *\|(?: --- \|)+\n(?: *\| (?:(?!```).){0,20000}? \|$\n?)+", re.MULTILINE | re.DOTALL)
_DECORATION = ".page-header-icon, .page-cover-image, .property-icon, .user .icon, .table_of_contents"


def pages(files: dict[str, Entry]) -> Iterator[Member | Skipped]:
    """Takes what it uses out of `files`."""
    named = {path: found for path in sorted(files) if (found := PAGE.search(path))}
    # `_all.csv` sorts last. It has every row, where its twin has one view's.
    chosen = {found[1] + ".csv" * (found[2] == "csv"): path for path, found in named.items()}
    for id_, path in chosen.items():
        entry, title = files.pop(path), PAGE.sub("", PurePosixPath(path).name)
        read = {"md": partial(_markdown, entry), "html": partial(_html, entry, id_, chosen)}.get(named[path][2])
        rows = partial(lambda table: _RELATION.sub(b"", table.read()), entry)
        yield Member(id_, path, read or rows, f"{SITE}/{named[path][1]}", title)
    folders = {PAGE.sub("", path): [found[1]] for path, found in named.items()}  # newer ones have no id
    for path in [path for path in files if not re.fullmatch(r"([^/]*/)?index\.html", path)]:
        entry, owners = files.pop(path), re.findall(r" ([0-9a-f]{32})/", path) or folders.get(path.rpartition("/")[0])
        if path in named:
            yield Skipped(path, "a second copy")
        else:
            id_, url = re.sub(r"^Export-[^/]*/", "", path), f"{SITE}/{owners[-1]}" if owners else None
            yield Member(id_, path, entry.read, url, PurePosixPath(path).name)


def _address(target: str) -> str:
    """A link within the export leads to Notion, or nowhere."""
    if re.match(r"[a-z]+:", target):
        return target
    return f"{SITE}/{found[1]}" if (found := PAGE.search(unquote(target))) else ""


def _markdown(entry: Entry) -> Content:
    def callout(found: re.Match[str]) -> str:
        words = re.sub(r"\A([^\w\s]+)\s+", r"\1 ", dedent(found[2]).strip())  # the icon joins its text
        return indent(quoted(words), found[1])

    text = decode(_RELATION.sub(b"", entry.read()))
    text = _TABLE.sub(lambda rows: re.sub(r"(?<![|\n])\n+", " ", rows[0]), text)  # a cell's line breaks are left raw
    content = readers.read("page.md", _CALLOUT.sub(callout, text).encode(), entry.limits)
    parts = []
    for part in segments(content.text):
        address = _address(part.target) if part.kind == "link" else ""
        parts.append(link(part.label, address) if address else part.label if part.target else part.text)
    return replace(content, text="".join(parts), form="converted")


def _html(entry: Entry, id_: str, ids: Collection[str]) -> Content:
    page = html.parse(decode(entry.read()))
    remove(page.select(_DECORATION))
    for table in page.select(".page-body > table.collection-content, div.collection-content"):
        if f"{attribute(table, 'id').replace('-', '') or id_}.csv" in ids:
            table.clear()
    for value in page.select(".selected-value + .selected-value, .user + .user"):
        value.insert(0, ", ")
    for equation in page.select(".katex:has(annotation)"):
        refill(equation, equation.find_all("annotation", limit=1))
    for icon in page.select(".callout > div:first-child:has(> .icon)"):
        if body := icon.find_next_sibling():
            make_callout(body, icon.extract().get_text())
    for element in page.select("a[href]"):
        element["href"] = _address(attribute(element, "href"))
    for heading in page.find_all(HEADINGS):
        heading["id"] = attribute(heading, "id").replace("-", "")
    title = page.select_one(".page-title")
    words = one_line(title.extract().get_text()) if title else ""
    return Content(html.to_markdown(page.body or page), "converted", words)
