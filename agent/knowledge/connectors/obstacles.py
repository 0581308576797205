"""Pages that answer with success but stand in the content's place: a sign-in form, or a shell that a script fills."""

import re

from bs4 import BeautifulSoup
from yarl import URL

from agent.knowledge.connectors.http_client import Download, Refused, SignInNeeded, leads_to_sign_in
from agent.knowledge.readers.base import decode
from agent.knowledge.readers.html import shown_content
from agent.knowledge.readers.html_tree import HEADINGS, length, parse

MOST_CHARACTERS = 2000
"""A page with more prose than this is content, whatever else it holds."""

_FEW_CHARACTERS = 150
_MOUNT = "#root, #app, #__next, #__nuxt, #___gatsby, #swagger-ui, #redoc, app-root, redoc, [data-reactroot]"
_PLACEHOLDER = re.compile(
    r".{0,60}(?:\.\.\.|…)|loading\b.{0,30}|please wait.{0,40}"
    r"|.*(?:(?:enable|turn on) javascript|javascript (?:is|must be) (?:required|enabled|disabled)).*",
    re.IGNORECASE | re.DOTALL,
)


class Shell(Refused):
    """The page's text comes only once a browser runs its scripts."""

    remedy = "Ingest the files that the site is built from, its llms.txt or an export."


def refuse_obstacle(asked: URL, response: Download) -> None:
    page = parse(decode(response.body))
    is_moved = asked.path.rstrip("/") != response.url.path.rstrip("/")
    wants_password = page.select_one("input[type=password i]:not(:is(nav, header, footer, aside, dialog) *)")
    has_form, has_script, has_links = (bool(page.find(name)) for name in ("form", "script", ["a", "frame", "iframe"]))
    awaits_script = _awaits_script(page)
    content = shown_content(page)
    pieces = [text for text in content.find_all(string=True) if text.get_text().strip()]
    prose = [text.strip() for text in pieces if not text.find_parent(["a", "form", "label", *HEADINGS])]
    is_short = sum(map(len, prose)) < _FEW_CHARACTERS

    if (wants_password and is_moved) or (leads_to_sign_in(asked, response.url) and (has_form or is_short)):
        raise SignInNeeded(f"it redirects to a sign-in page, {response.url.path}")
    if wants_password and is_short:
        raise SignInNeeded("it shows a sign-in form")
    is_blank = all(_PLACEHOLDER.fullmatch(text[:300]) for text in prose) and not content.select_one("form p")
    if has_script and is_blank and (prose or awaits_script or not (pieces or has_links)):
        raise Shell("it is only a shell that JavaScript fills in, and a crawl runs no JavaScript")


def _awaits_script(page: BeautifulSoup) -> bool:
    notices = " ".join(notice.get_text() for notice in page.find_all("noscript"))
    has_index = page.select_one("a:not(:is(nav, header, footer, noscript) *)")
    return ("javascript" in notices.lower() and not has_index) or not all(map(length, page.select(_MOUNT)))
