"""Spelling out what a page says without words: icons, pictures, boxes, fields and struck text."""

import re

from bs4 import Tag

from agent.knowledge.readers.html_tree import CELLS, attribute, classes, refill
from agent.knowledge.readers.pictures import file_name, picture_words, sign_named, unlabelled_picture
from agent.text.plain import one_line

TICKED, UNTICKED = "☑", "☐"

_BOX_ROLES = ("checkbox", "radio", "switch")
_BOX_CLASSES = {"checkbox-on": TICKED, "checkbox-off": UNTICKED}  # Notion's export
_OPENS_A_PART = re.compile(r"(?<![a-z])(?:tab(?:s|bed)?|nav|menu|drawer|collapse|accordion)(?![a-z])")
_UNSEEN = {"invisible", "opacity-0"}  # a tick that only keeps a column's width
_NO_VALUE = ("hidden", "password", "search", "submit", "reset", "button", "image", "file")
_STRIKE = re.compile(r"text-decoration(?:-line)?\s*:[\w\s#-]{0,40}line-through", re.IGNORECASE)
_STRIKE_CLASSES = {"line-through", "text-decoration-line-through", "strike", "strikethrough"}
_CLASS_SELECTOR = re.compile(r"\s*\w*\.([\w-]+)\s*")


def spell_out(root: Tag) -> None:
    """Signs become text, and struck elements get the attribute `data-struck`."""
    struck = _STRIKE_CLASSES | _struck_by_style_sheets(root)
    worded: dict[int, bool] = {}

    def is_whole_cell(element: Tag) -> bool:
        cell = next((one for one in (element, *element.parents) if one.name in CELLS), None)
        if cell is not None and id(cell) not in worded:
            worded[id(cell)] = any(not text.find_parent("svg") for text in cell.find_all(string=re.compile(r"\S")))
        return cell is not None and not worded[id(cell)]

    shown = []
    for element in root.find_all():
        is_struck = element.name in ("del", "s", "strike") or _STRIKE.search(attribute(element, "style"))
        if is_struck or struck.intersection(classes(element)):
            element["data-struck"] = ""
        if (words := _field(element)) is not None:
            element.attrs = {"data-struck": ""} if element.has_attr("data-struck") else {}  # a styled box is hidden
            shown.append((element, words))
        elif element.name in ("img", "svg") or (_may_be_icon(element) and not element.get_text().strip()):
            words = _picture(element, is_whole_cell=is_whole_cell(element))
            if words or element.name in ("img", "svg"):
                shown.append((element, words))
    for element, words in shown:
        own = [] if element.name in ("svg", "select", "textarea", "progress", "meter") else element.contents
        has_own = any(child.get_text().strip() for child in own)
        refill(element, [words, " ", *own] if has_own else [words])
        if element.name not in ("li", *CELLS):
            element.name = "div" if has_own and element.name == "div" else "x-sign"


def _struck_by_style_sheets(root: Tag) -> set[str]:
    """The classes that a rule of their own strikes, which is how word processors export it."""
    rules = (rule.rpartition("{") for sheet in root.find_all("style") for rule in sheet.get_text().split("}"))
    selectors = (one for chosen, _, style in rules if _STRIKE.search(style) for one in chosen.split(","))
    return {found[1].lower() for one in selectors if (found := _CLASS_SELECTOR.fullmatch(one))}


def _field(element: Tag) -> str | None:
    """What a box or a field shows. None for any other element."""
    kind = attribute(element, "type").lower()
    if element.name == "input" and kind in _BOX_ROLES:
        names = " ".join([*classes(element), attribute(element, "name"), attribute(element, "id")])
        if element.has_attr("aria-haspopup") or _OPENS_A_PART.search(names.lower()):
            return ""
        return TICKED if element.has_attr("checked") else UNTICKED
    if element.name in ("input", "progress", "meter"):
        most = attribute(element, "max") if element.name != "input" else ""
        return "" if kind in _NO_VALUE else "/".join(filter(None, [attribute(element, "value"), most]))
    if element.name == "select":
        return ", ".join(one_line(option.get_text()) for option in element.find_all("option", selected=True))
    if element.name == "textarea":
        return element.get_text()
    if element.get("role") in _BOX_ROLES and element.has_attr("aria-checked"):
        return TICKED if element["aria-checked"] == "true" else UNTICKED
    if element.name == "li" and element.parent and "inline-task-list" in classes(element.parent):  # Confluence's
        return TICKED if "checked" in classes(element) else UNTICKED
    return next((_BOX_CLASSES[name] for name in classes(element) if name in _BOX_CLASSES), None)


def _may_be_icon(element: Tag) -> bool:
    is_leaf = bool(element.attrs) and not element.find()
    return is_leaf and (element.name in ("i", "span", *CELLS) or "icon" in element.name or element.get("role") == "img")


def _picture(element: Tag, *, is_whole_cell: bool) -> str:
    if element.find_parent(["pre", "code", "button", "summary"]) or _UNSEEN.intersection(classes(element)):
        return ""
    drawn, title = element.find("use"), element.find("title")
    address = attribute(drawn or element, "src", "href", "xlink:href")
    is_plain = element.name == "span" and not is_whole_cell and "icon" not in " ".join(classes(element))
    label = attribute(element, "alt", "aria-label", *["title"] * (not is_plain)) or (title.get_text() if title else "")
    label = label or " ".join(text.get_text() for text in element.find_all("text"))
    is_aside = not is_whole_cell and element.find_parent(["a", "h1"]) is not None
    names = [*classes(element), attribute(element, "data-icon", "data-lucide", "icon", "name")]
    file = file_name(address)
    sign = "" if is_aside else next(filter(None, map(sign_named, names if label else [*names, file])), "")
    words = picture_words(label, describing_only=is_aside)
    if not (sign or words) and is_whole_cell and element.name in ("img", "svg", "i"):
        return unlabelled_picture(" ".join(classes(element)) if element.name == "i" else address)
    return " ".join(dict.fromkeys(filter(None, [sign, words])))
