"""Looking at and changing a parsed page.

Beautiful Soup counts through an element's siblings to remove, wrap or replace it, which takes quadratic time in a long
page. So elements are changed where they stand, or removed together.
"""

from collections.abc import Iterable

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
CELLS = ["td", "th"]


def parse(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "lxml", string_containers={})  # or a template's words would count as none


def attribute(element: Tag, *names: str) -> str:
    """The first of them that has a value."""
    return next((value for name in names if (value := str(element.get(name) or "").strip())), "")


def classes(element: Tag) -> list[str]:
    return [name.lower() for name in element.get_attribute_list("class") if name]


def length(element: Tag) -> int:
    return sum(map(len, element.stripped_strings))


def refill(parent: Tag, children: Iterable[PageElement | str]) -> Tag:
    children = list(children)
    parent.clear()
    parent.extend(children)
    return parent


def remove(elements: Iterable[PageElement]) -> None:
    gone = {id(element): element for element in elements}
    parents = {id(element.parent): element.parent for element in gone.values() if element.parent}
    for parent in parents.values():
        refill(parent, (child for child in parent.contents if id(child) not in gone))
