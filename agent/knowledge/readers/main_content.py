"""Telling a web page's content from the navigation, banners and buttons around it."""

import re

from bs4 import BeautifulSoup, Tag

from agent.knowledge.outline import slug

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]

_MAIN = ("main article", "[role=main]", "main", "article", "#main-content", "#content", "#main", ".main-content")
_NEVER_TEXT = ["script", "style", "noscript", "template", "svg", "iframe", "select", "input", "textarea", "dialog"]
_CHROME_ROLES = {"navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "toolbar", "menu", "menubar"}
_CHROME_NAME = re.compile(
    r"(?:(?:site|page|top|main|global|docs?|md|vector|theme(?:-doc)?|left|right|local)[-_]?)?"
    r"(?:nav(?:bar|igation|header|footer|box)?|menu|(?:sphinx)?side-?bar|footer|masthead|breadcrumbs?|pagination|pager"
    r"|toc(?:tree)?|table-of-contents|cookies?-(?:banner|consent|notice|bar)|skip-(?:link|to-content)|prev-next"
    r"|dropdown-(?:menu|content|label)|edit-?(?:this-page|link|page)|headerlink|hash-link|anchor-?link|sr-only|visually-hidden|noprint|linenos?"
    r"|mw-editsection|mw-jump-link|catlinks|printfooter|reflist|copy-?(?:btn|button)|viewcode-link)"
    r"(?:[-_]+(?:wrapper|container|left|right|primary|secondary|links|mobile|desktop))?"
)
_NOTICE_NAME = re.compile("note|admonition|callout|aside|tip|warning|caution|danger|alert|topic")
_INVISIBLE = re.compile(r"display:\s*none|visibility:\s*hidden")


def main_content(page: BeautifulSoup) -> Tag:
    for element in page.find_all(_NEVER_TEXT):
        element.extract()
    body = page.body or page
    whole = _length(body)
    candidates = (page.select(selector, limit=2) for selector in _MAIN)
    main = next((found[0] for found in candidates if len(found) == 1 and _length(found[0]) * 20 > whole), body)
    _prune(main, _length(main), framed=main is body)
    return main


def classes(element: Tag) -> list[str]:
    return [name.lower() for name in element.get_attribute_list("class") if name]


def _prune(parent: Tag, total: int, *, framed: bool) -> None:
    for element in parent.find_all(recursive=False):
        if _is_chrome(element, total, framed=framed):
            element.extract()
        elif element.name != "pre":
            _prune(element, total, framed=framed and element.name not in ("article", "section"))


def _is_chrome(element: Tag, total: int, *, framed: bool) -> bool:
    role, names = element.get("role"), classes(element)
    if element.name in ("nav", "footer") or role in _CHROME_ROLES or role == "tablist":
        return True
    if element.name == "button":
        return not (element.has_attr("aria-expanded") or element.find_parent(HEADINGS))  # an accordion's question
    if element.name == "header" or element.get("id") == "header" or (framed and "header" in names):
        return framed and element.name != "tr" and (not element.find("h1") or bool(element.find_next_sibling("h1")))
    if element.name == "aside":
        return not _NOTICE_NAME.search(" ".join([*names, str(role)]))
    if element.has_attr("hidden") or _INVISIBLE.search(str(element.get("style", ""))):
        return not (role in ("tabpanel", "region") or re.search("tab|accordion|collaps|answer", " ".join(names)))
    if element.name in ("ul", "ol") and _is_link_list(element):
        return True
    if element.name == "sup" and "reference" in names:
        return True
    if element.name in HEADINGS or not any(map(_CHROME_NAME.fullmatch, [*names, _own_id(element)])):
        return False
    # A wrapper may be named for the sidebar that it makes room for.
    words = _length(element) - sum(map(_length, element.find_all("a")))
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
    return not is_introduced and sum(map(_length, links)) >= 0.95 * _length(element)


def _length(element: Tag) -> int:
    return sum(map(len, element.stripped_strings))
