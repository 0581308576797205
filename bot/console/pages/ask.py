"""Trying a question as a channel would get it answered."""

from bot.console.visit import View, Visit, page


@page("/")
async def ask(visit: Visit) -> View:
    return View("base.html")
