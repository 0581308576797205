"""Every request to the console: who is asking, whether a form is genuine, and what a failure shows."""

import importlib
import logging
import pkgutil
import secrets
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from agent.core.errors import FootnoteError
from agent.storage.database import DatabaseUnavailable
from bot.api.refusal import Refusal
from bot.chat.platform import Refused, TryAgain
from bot.console import Console, pages
from bot.console.rendering import NOTICE, SESSION, form_token, render, typed_in
from bot.console.visit import MAX_FORM_BYTES, PAGES, Done, Missing, Page, Repeated, View, Visit
from bot.desk import sign_in
from bot.desk.viewer import find_viewer

log = logging.getLogger(__name__)

HOME = "/console/"
NEW_LINK = "For a new link, type /footnote console in chat, or run footnote console."
STALE = "This form is from an earlier sign-in, so nothing was changed. Check it, and send it again."
UNREACHABLE = "Footnote cannot reach its database or your chat platform just now. Try again in a minute."


async def _sign_in(request: Request) -> Response:
    console: Console = request.state.console
    if request.method == "HEAD":  # a link checker must not use it up
        return Response()
    if not (session := await console.desk.db.write(sign_in.use_link, request.path_params["secret"])):
        if await console.desk.db.read(sign_in.find_session, request.cookies.get(SESSION, "")):
            return _redirect(HOME, "That link was used already, or has expired. You are still signed in.")
        return _problem(request, 401, "That link no longer works", f"It was used already, or has expired. {NEW_LINK}")
    response = _redirect(HOME)
    public = console.settings.console_url or ""
    secure = request.url.scheme == "https" or (public.startswith("https:") and request.url.hostname != "127.0.0.1")
    response.set_cookie(SESSION, session, sign_in.SESSION_SECONDS, path="/console", secure=secure, httponly=True)
    return response


async def _serve(page: Page, request: Request) -> Response:
    console: Console = request.state.console
    form = FormData()
    try:
        actor = await console.desk.db.read(sign_in.find_session, request.cookies.get(SESSION, ""))
        if request.method == "POST":
            limit = page.max_bytes if actor else MAX_FORM_BYTES
            if int(request.headers.get("content-length", limit + 1)) > limit:
                cause = "It is larger than the limit that the form allows" if actor else "You are not signed in"
                raise HTTPException(413, cause)
            form = await request.form(max_files=200 if actor else 0)
        if actor is None:
            return _problem(request, 401, "You are not signed in", NEW_LINK, form)
        if (viewer := await find_viewer(console.desk, actor)) is None:
            return _problem(request, 403, "You are no longer staff", "Ask your support lead for access.", form)
        visit = Visit(request, console, viewer, form)
        return await _act(page, visit) if request.method == "POST" else render(request, await page.show(visit), visit)
    except Missing as error:
        return _problem(request, 404, "Not found", str(error), form)
    except (DatabaseUnavailable, Refused, TryAgain) as error:
        log.warning("A page of the console could not be shown: %s", error)
        return _problem(request, 503, "Not just now", UNREACHABLE, form)
    except Refusal as error:
        return _problem(request, error.status, "Not just now", str(error), form)
    except HTTPException:
        raise
    except Exception:
        log.exception("A page of the console failed.")
        return _problem(request, 500, "Something went wrong", "Footnote's log has the cause.", form)
    finally:
        await form.close()


async def _act(page: Page, visit: Visit) -> Response:
    request, here = visit.request, f"{visit.request.url.path}?{visit.request.url.query}".rstrip("?")
    action = page.actions.get(visit.text("do"))
    if not (action and secrets.compare_digest(visit.text("token").encode(), form_token(request).encode())):
        status, problem = 403, STALE
    elif page.for_admins and not visit.viewer.admin:
        status, problem = 403, "Only an admin can change this. FOOTNOTE_ADMINS names them."
    else:
        try:
            outcome = await action(visit)
        except Repeated:
            return _redirect(here, "That was sent twice, and done once.")
        except (Missing, DatabaseUnavailable):
            raise
        except FootnoteError as error:
            status, problem = 422, str(error)
        else:
            if isinstance(outcome, Done):
                return _redirect(outcome.to or here, outcome.notice)
            return render(request, outcome, visit)
    return render(request, await page.show(replace(visit, form=FormData())), visit, status, problem)


def _redirect(to: str, notice: str = "") -> Response:
    response = RedirectResponse(to, 303)
    if notice:
        response.set_cookie(NOTICE, quote(notice[:300]), 60, path="/console", httponly=True)
    return response


def _problem(request: Request, status: int, title: str, cause: str, form: FormData | None = None) -> Response:
    """With what was typed, since the form itself cannot be shown again."""
    return render(request, View("problem.html", title=title, cause=cause, texts=typed_in(form)), None, status)


async def _refused(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 404:
        return _problem(request, 404, "Not found", "There is no page at this address.")
    cause = f"{error.detail.rstrip('.')}. Go back to find what you typed."
    return _problem(request, error.status_code, "Nothing was changed", cause)


for module in pkgutil.iter_modules(pages.__path__):
    importlib.import_module(f"{pages.__name__}.{module.name}")

app = Starlette(
    routes=[
        Route("/sign-in/{secret}", _sign_in),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        *(Route(one.path, partial(_serve, one), methods=["GET", "POST"]) for one in PAGES),
    ],
    exception_handlers={HTTPException: _refused},
)
