"""Telling a web page's content from the navigation, banners and buttons around it."""

import re

from bs4 import BeautifulSoup, Tag

from agent.knowledge.outline import slug
from agent.knowledge.readers.html_tree import CELLS, HEADINGS, classes, length, remove

_MAIN = ("main article", "[role=main]", "main", "article", "#main-content", "#content", "#main", ".main-content")
_NEVER_TEXT = ["script", "style", "noscript", "template", "iframe", "dialog", "datalist"]
_CHROME_ROLES = {"navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "toolbar", "menu", "menubar"}
_CHROME_NAME = re.compile(
    r"(?:(?:site|page|top|main|global|docs?|md|vector|theme(?:-doc)?|left|right|local)[-_]?)?"
    r"(?:nav(?:bar|igation|header|footer|box)?|menu|(?:sphinx)?side-?bar|footer|masthead|breadcrumbs?|pagination|pager"
    r"|toc(?:tree)?|table-of-contents|cookies?-(?:banner|consent|notice|bar)|skip-(?:link|to-content)|prev-next"
    r"|dropdown-(?:menu|content|label)|edit-?(?:this-page|link|page)|headerlink|hash-link|anchor-?link|noprint|linenos?"
    r"|mw-editsection|mw-jump-link|catlinks|printfooter|reflist|copy-?(?:btn|button)|viewcode-link)"
    r"(?:[-_]+(?:wrapper|container|left|right|primary|secondary|links|mobile|desktop))?"
)
_NOTICE_NAME = re.compile("note|admonition|callout|aside|tip|warning|caution|danger|alert|topic")
_SPOKEN_ONLY = {"sr-only", "visually-hidden"}
_INVISIBLE = re.compile(r"display:\s*none|visibility:\s*hidden")


def main_content(page: BeautifulSoup) -> Tag:
    remove(page.find_all(_NEVER_TEXT))
    body = page.body or page
    whole = length(body)
    candidates = (page.select(selector, limit=2) for selector in _MAIN)
    main = next((found[0] for found in candidates if len(found) == 1 and length(found[0]) * 20 > whole), body)
    _prune(main, length(main), framed=main is body)
    return main


def _prune(parent: Tag, total: int, *, framed: bool) -> None:
    children = parent.find_all(recursive=False)
    last_title = max((place for place, element in enumerate(children) if element.name == "h1"), default=0)
    chrome = []
    for place, element in enumerate(children):
        if _is_chrome(element, total, framed=framed, above_title=place < last_title):
            chrome.append(element)
        elif element.name != "pre":
            _prune(element, total, framed=framed and element.name not in ("article", "section"))
    remove(chrome)


def _is_chrome(element: Tag, total: int, *, framed: bool, above_title: bool) -> bool:
    role, names = element.get("role"), classes(element)
    if role == "tablist":  # an accordion's holds its panels too
        return not element.select_one("[role=tabpanel], summary")
    if element.name in ("nav", "footer") or role in _CHROME_ROLES:
        return True
    if element.name == "button":
        return not (element.has_attr("aria-expanded") or element.find_parent(HEADINGS))  # an accordion's question
    if element.name == "header" or element.get("id") == "header" or (framed and "header" in names):
        return framed and element.name != "tr" and (not element.find("h1") or above_title)
    if element.name == "aside":
        return not _NOTICE_NAME.search(" ".join([*names, str(role)]))
    if _SPOKEN_ONLY.intersection(names):  # in a cell or a sentence, it says what an icon shows
        return bool(element.find_parent(["a", *HEADINGS])) or not element.find_parent([*CELLS, "li", "dd", "p"])
    if element.get("hidden") not in (None, "until-found") or _INVISIBLE.search(str(element.get("style", ""))):
        return not (role in ("tabpanel", "region") or re.search("tab|accordion|collaps|answer", " ".join(names)))
    if element.name in ("ul", "ol") and _is_link_list(element):
        return True
    if element.name == "sup" and "reference" in names:
        return True
    if element.name in HEADINGS or not any(map(_CHROME_NAME.fullmatch, [*names, _own_id(element)])):
        return False
    # A wrapper may be named for the sidebar that it makes room for.
    words = length(element) - sum(map(length, element.find_all("a")))
    return words * 2 < total or words < 200


def _own_id(element: Tag) -> str:
    """Unless it is the anchor of a section that happens to be about menus or navigation."""
    name = str(element.get("id", "")).lower()
    heading = element.find(HEADINGS) if name else None
    return "" if element.name in ("section", "dt") or (heading and slug(heading.get_text()) == name != "toc") else name


def _is_link_list(element: Tag) -> bool:
    """Nothing but links within the site, and no sentence that introduces them."""
    links = element.find_all("a", href=True)
    if len(links) < 3 or any("//" in str(link["href"]) for link in links):
        return False
    before = element.find_previous_sibling()
    is_introduced = before is not None and before.get_text().rstrip().endswith(":")
    return not is_introduced and sum(map(length, links)) >= 0.95 * length(element)
