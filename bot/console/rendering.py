"""Pages as HTML. Every value is escaped, and a page can load nothing from another host."""

import secrets
import time
from datetime import UTC, datetime
from urllib.parse import unquote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from agent.citations.numbering import place_of
from agent.support.insights.report import duration
from agent.text.plain import one_line
from bot.console.visit import View, Visit
from bot.desk.sign_in import digest

SESSION = "footnote_session"
NOTICE = "footnote_notice"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "private, no-cache",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["reference", "image"])
# An asker's file is quoted too, and any other scheme could start a program on the reader's machine.
_MARKDOWN.validateLink = lambda url: url.lower().startswith(("http://", "https://", "mailto:"))  # type: ignore[method-assign]


def _ago(at: float) -> Markup:
    seconds, moment = time.time() - at, datetime.fromtimestamp(at, UTC)
    sizes = ((86400, "d"), (3600, "h"), (60, "min"))
    shown = next((f"{seconds // size:.0f} {unit} ago" for size, unit in sizes if seconds >= size), "just now")
    element = Markup('<time datetime="{}" title="{} UTC">{}</time>')
    return element.format(moment.isoformat(timespec="seconds"), f"{moment:%Y-%m-%d %H:%M}", shown)


templates = Environment(
    loader=PackageLoader("bot.console"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
templates.filters |= {
    "markdown": lambda text: Markup(_MARKDOWN.render(text)),
    "place": lambda citation: Markup(_MARKDOWN.renderInline(place_of(citation, "en"))),
    "ago": _ago,
    "duration": duration,
    "brief": one_line,
}
templates.tests["web_address"] = lambda url: str(url).startswith(("http://", "https://"))
templates.globals["once"] = lambda: secrets.token_hex(16)


def form_token(request: Request) -> str:
    """Only a page that was sent to this session has it."""
    return digest(f"form:{request.cookies.get(SESSION, '')}")


def typed_in(form: FormData | None) -> list[str]:
    """Without the form's own fields, and those whose names begin with an underscore."""
    fields = [(name, text) for name, text in (form or {}).items() if name not in ("do", "key", "token", "once")]
    return [text for name, text in fields if isinstance(text, str) and text and not name.startswith("_")]


def render(request: Request, view: View, visit: Visit | None, status: int = 200, problem: str = "") -> Response:
    def address(**changes: object) -> str:
        """This page, with these parts of its query changed."""
        query = dict(request.query_params) | {"page": ""} | changes
        return "?" + urlencode({name: value for name, value in query.items() if value})

    text = templates.get_template(view.template).render(
        view.values,
        path=request.url.path,
        query=request.query_params,
        address=address,
        viewer=visit and visit.viewer,
        sent=visit.form if visit else FormData(),
        unsent=typed_in(visit.form) if visit and problem else [],
        token=form_token(request),
        problem=problem,
        notice=unquote(request.cookies.get(NOTICE, "")),
    )
    response = HTMLResponse(text, status, HEADERS)
    if NOTICE in request.cookies:
        response.delete_cookie(NOTICE, path="/console")
    return response
