"""Showing what a page holds but leaves to a script to show: streamed parts, closed tabs and folded answers."""

import re
from collections.abc import Iterator

from bs4 import BeautifulSoup, Comment, Tag
from bs4.element import PageElement

from agent.knowledge.readers.html_tree import HEADINGS, attribute, length, refill, remove
from agent.text.plain import one_line

# React sends a late part in a hidden element, then a call with its id and that of the <template> that keeps its place.
_STREAMED = re.compile(r"""\$R([CRS])\(\s*["']([^"']{1,80})["']\s*,\s*["']([^"']{1,80})["']""")
_LONGEST_NOTICE = 400
"""A longer <noscript> is the page itself, for readers without JavaScript."""


def reveal(page: BeautifulSoup) -> None:
    by_id = {str(element["id"]): element for element in reversed(page.find_all(id=True))}
    _place_streamed(page, by_id)
    for element in page.find_all(["template", "noscript"]):
        if element.has_attr("shadowrootmode") or (element.name == "noscript" and length(element) > _LONGEST_NOTICE):
            element.name = "div"
    for control in page.find_all(lambda tag: tag.has_attr("aria-expanded") or tag.has_attr("aria-controls")):
        if (part := _controlled(control, by_id)) and part.name not in ("ul", "form"):  # those are menus
            _show(part)
    _name_tabs(page, by_id)


def _place_streamed(page: BeautifulSoup, by_id: dict[str, Tag]) -> None:
    boundaries = {}
    for kind, one, other in _STREAMED.findall(" ".join(script.get_text() for script in page.find_all("script"))):
        place, part = (by_id.pop(name, None) for name in ((other, one) if kind == "S" else (one, other)))
        if place is None or part is None or any(parent is part for parent in place.parents):
            continue
        place.name, place.attrs = "x-streamed", {}
        refill(place, part.contents)
        if kind != "S" and place.parent:
            boundaries[id(place)] = place
    parents = {id(place.parent): place.parent for place in boundaries.values() if place.parent}
    remove([node for parent in parents.values() for node in _fallbacks(parent, boundaries)])
    # Rows and items must be their table's and their list's own children.
    for parent in {id(one.parent): one.parent for one in page.find_all("x-streamed") if one.parent}.values():
        refill(parent, _unwrapped(parent))


def _fallbacks(parent: Tag, boundaries: dict[int, Tag]) -> Iterator[PageElement]:
    """What stood in for each part, such as "Loading...". Comments mark its ends, and may nest."""
    depth = 0
    for node in parent.contents:
        if depth:
            yield node
            if isinstance(node, Comment):
                depth += node.startswith("$") - (node == "/$")
        elif id(node) in boundaries:
            depth = 1


def _unwrapped(parent: Tag) -> Iterator[PageElement]:
    for node in parent.contents:
        yield from _unwrapped(node) if isinstance(node, Tag) and node.name == "x-streamed" else [node]


def _name_tabs(page: BeautifulSoup, by_id: dict[str, Tag]) -> None:
    """Each panel begins with its tab's name. Without it, one system's steps would pass for another's."""
    named: dict[int, tuple[Tag, Tag]] = {}
    tabs = page.select("[role=tab], [data-toggle=tab], [data-bs-toggle=tab], .nav-tabs a, .tabbed-labels > label")
    panels = page.select("[role=tabpanel], .tabbed-block")
    # Where no id joins them, the tabs and panels that are nearest in the tree go together, in order.
    within: dict[int, list[Tag]] = {}
    for panel in panels:
        for parent in panel.find_parents(limit=2):
            within.setdefault(id(parent), []).append(panel)
    groups: dict[int, list[Tag]] = {}
    for tab in tabs:
        if group := next((id(one) for one in tab.find_parents(limit=4) if id(one) in within), None):
            groups.setdefault(group, []).append(tab)
    for group, own in groups.items():
        if len(own) == len(within[group]):
            named |= {id(panel): (panel, tab) for panel, tab in zip(within[group], own, strict=True)}
    named |= {id(one): (one, label) for one in panels if (label := by_id.get(attribute(one, "aria-labelledby")))}
    named |= {id(part): (part, tab) for tab in tabs if (part := _controlled(tab, by_id))}
    for panel, tab in named.values():
        _show(panel)
        if tab.name not in HEADINGS and not tab.find(HEADINGS):
            panel.insert(0, refill(Tag(name="summary"), [one_line(tab.get_text(), 200)]))
    remove(tab for tab in tabs if tab.name not in HEADINGS and not tab.find(HEADINGS))


def _controlled(control: Tag, by_id: dict[str, Tag]) -> Tag | None:
    return by_id.get(attribute(control, "aria-controls", "data-bs-target", "data-target", "href").removeprefix("#"))


def _show(element: Tag) -> None:
    element.attrs.pop("hidden", None)
    element.attrs.pop("style", None)
