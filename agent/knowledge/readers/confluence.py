"""Confluence's storage format: XHTML whose own elements are turned into plain HTML, and so into Markdown."""

import re
from collections import Counter
from html import escape
from urllib.parse import quote_plus, unquote

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement

from agent.knowledge.readers import html
from agent.knowledge.readers.callouts import bold, make_callout
from agent.knowledge.readers.html_signs import TICKED, UNTICKED
from agent.knowledge.readers.html_tree import HEADINGS, attribute, refill, remove
from agent.knowledge.readers.pictures import sign_named
from agent.text.markdown import MESSAGES

_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_SETTINGS = ["ac:parameter", "ac:default-parameter", "ac:adf-attribute"]
_NEVER_SHOWN = ["ac:placeholder", "ac:adf-mark"]
_HOLD_BLOCKS = ("[document]", "ac:rich-text-body", "ac:layout-cell", "ac:adf-content")
_AS_HTML = {"ac:task-list": "ul", "ac:task": "li", "ui-steps": "ol", "ui-step": "li"}
_AS_HTML |= dict.fromkeys(["ac:layout", "ac:layout-section", "ac:layout-cell", "ac:caption"], "div")
_CALLOUTS = {name: name.capitalize() for name in ("info", "tip", "warning", "error", "success")}
_CALLOUTS |= {"note": "⚠️ Note", "decision-item": "Decision"}  # the editor's yellow warning is stored as a note
_FOR_SOME = re.compile(r"(?<![a-z])(?:show-?(?:if|to)|hid(?:e|den)|visibility|restrict|secure|secret|conditional)")
_AUDIENCE = re.compile(r"(?:user|group|role)s?(?:-?(?:name|id)s?)?|.*permissions?")
"""Apps name their macros freely, but one that chooses its readers has a setting that lists them."""


def to_markdown(storage: str, *, site: str = "", space: str = "") -> str:
    """With `site`, such as https://acme.atlassian.net/wiki, and the page's `space`, links to pages get an address."""
    page = _parse(_CDATA.sub(lambda data: escape(data[1]), storage))
    remove(page.find_all(_NEVER_SHOWN))
    for macro in reversed(page.find_all(["ac:structured-macro", "ac:macro", "ac:adf-node"])):
        _render(macro)
    for element in reversed(page.find_all()):
        if element.name == "ac:link":
            _link(element, site.rstrip("/"), space)
        elif element.name == "ac:task":
            status, body = element.find("ac:task-status"), element.find("ac:task-body") or Tag(name="p")
            box = TICKED if status and status.get_text().strip() == "complete" else UNTICKED
            refill(element, [f"{box} ", body] if body.get_text().strip() else [])
        elif element.name == "ac:image":
            file = element.find("ri:attachment") or element
            shown = {"alt": attribute(element, "ac:alt", "ac:title"), "src": attribute(file, "ri:filename")}
            element.insert(0, Tag(name="img", attrs=shown))
        elif element.name == "ac:emoticon":
            refill(element, [_emoticon(element)])
        elif element.name == "time" and element.has_attr("datetime"):
            refill(element, [attribute(element, "datetime")])
        element.name = _AS_HTML.get(element.name, element.name)
    seen = Counter[str]()
    for heading in page.find_all(HEADINGS):
        anchor = _anchor(heading.get_text())
        heading["id"] = f"{anchor}.{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1
    return html.to_markdown(page)


def view_to_markdown(body: Tag) -> str:
    """Of a page that Confluence has rendered, as in its HTML export."""
    remove(body.select(".toc-macro, .expand-control-icon, .plugin_attachments_container"))
    for name, kind in (_CALLOUTS | {"information": "Info"}).items():
        for box in body.select(f".confluence-information-macro-{name}"):
            make_callout(box.select_one(".confluence-information-macro-body") or box, bold(f"{kind}:"))
    for code in body.select("pre[data-syntaxhighlighter-params]"):
        code["class"] = attribute(code, "data-syntaxhighlighter-params").replace("brush: ", "language-")
    return html.to_markdown(body)


def _parse(markup: str) -> BeautifulSoup:
    """Unlike a browser's, this parser closes `<ri:page/>`, and moves nothing out of the macro that hides it."""
    return BeautifulSoup(markup, "html.parser")


def _anchor(words: str) -> str:
    return re.sub(r"\s", "-", words.strip())


def _render(macro: Tag) -> None:
    own = macro.find_all(_SETTINGS, recursive=False)
    given = [part for setting in own for part in (setting, *setting.find_all("ac:adf-parameter"))]
    settings = {attribute(one, "ac:name", "key").lower(): one.get_text().strip() for one in given}
    name = (attribute(macro, "ac:name") or settings.get("extension-key") or attribute(macro, "type")).lower()
    kind = _CALLOUTS.get(name) or settings.get("panel-type", "").replace("custom", "").capitalize()
    title = settings.get("title") or settings.get("label", "")
    bodies = [child for child in macro.find_all(recursive=False) if child.name not in _SETTINGS]
    has_audience = any(_AUDIENCE.fullmatch(attribute(one, "ac:name", "key").lower()) and one.contents for one in given)
    is_hidden = _FOR_SOME.search(name) or name in ("style", "css") or (bodies and has_audience)
    if macro.name == "ac:adf-node" and (is_hidden or bodies):
        remove(macro.find_next_siblings("ac:adf-fallback", limit=1))  # the same words again
    macro.name = "div" if macro.parent and macro.parent.name in _HOLD_BLOCKS else "x-sign"
    if is_hidden:
        macro.clear()
    elif name == "status":
        refill(macro, [bold(title or settings.get("colour", ""))])
    elif "include" in name and (other := macro.find(["ri:page", "ri:blog-post"])) and not bodies:
        refill(macro, ["(Included here: ", refill(Tag(name="ac:link"), [other]), ")"])
    elif not bodies:
        words = title or settings.get("key" if "jira" in name else "body", "")  # an issue, or an equation
        words = unquote(words[14:]) if words.startswith("--uriencoded--") else words
        target = macro.find(["ri:url", "ri:attachment"])
        refill(macro, [words, " " * bool(words), refill(Tag(name="ac:link"), [target])] if target else [words])
    else:
        macro.name = _AS_HTML.get(name, "div")
        refill(macro, [part for body in bodies for part in _shown(body, name, settings.get("language", ""))])
        if kind and macro.get_text().strip():
            make_callout(macro, bold(f"{kind}: {title}" if title else f"{kind}:"))
        elif title:
            macro.insert(0, refill(Tag(name="p"), [bold(title)]))
        elif icon := settings.get("panelicontext") or settings.get("panel-icon-text"):
            make_callout(macro, icon)


def _shown(body: Tag, name: str, language: str) -> list[PageElement]:
    if body.name != "ac:plain-text-body":
        return body.contents if body.name.startswith("ac:") else [body]
    if name in ("html", "markdown"):
        return _parse(body.get_text() if name == "html" else MESSAGES.render(body.get_text())).contents
    return [refill(Tag(name="pre", attrs={"class": f"language-{language}"}), [body.get_text()])]


def _link(link: Tag, site: str, space: str) -> None:
    target = link.find(re.compile("^ri:"), recursive=False) or Tag(name="ri:page")
    title, anchor = attribute(target, "ri:content-title"), attribute(link, "ac:anchor")
    address, key = attribute(target, "ri:value"), attribute(target, "ri:space-key") or space
    if site and key and (title or target.name == "ri:space"):
        parts = [key, attribute(target, "ri:posting-day"), quote_plus(title)]
        address = "/".join([site, "display", *filter(None, parts)])
    elif site and (number := attribute(target, "ri:content-id")):
        address = f"{site}/pages/viewpage.action?pageId={number}"
    if not link.get_text().strip():
        named = title or attribute(target, "ri:filename", "ri:value", "ri:space-key", "ri:parameter") or anchor
        refill(link, ["(a user)" if target.name == "ri:user" else named])
    link.name = "a"
    link["href"] = address + (f"#{_anchor(anchor)}" if anchor and (address or not title) else "")


def _emoticon(emoticon: Tag) -> str:
    sign, name = attribute(emoticon, "ac:emoji-fallback"), attribute(emoticon, "ac:emoji-shortname", "ac:name")
    return sign if not sign.isascii() else sign_named(name.strip(":")) or f"({name.strip(':')})"
