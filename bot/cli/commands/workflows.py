"""`research` and `persona`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from agent.core.errors import FootnoteError, UsageError
from agent.core.workflow_arguments import MAX_PANEL, NO_GO_AHEAD, Workflow, is_usable
from bot.cli.commands import AsJson, ThreadOption, with_services

if TYPE_CHECKING:
    from agent.core.reply import Reply
    from agent.runtime.services import Services

app = typer.Typer()


@app.command()
def research(
    text: Annotated[str, typer.Argument(help="The topic.", show_default=False)] = "",
    effort: Annotated[
        Literal["quick", "normal", "deep"] | None, typer.Option(help="Sets the queries, rounds, tokens and seconds.")
    ] = None,
    thread: ThreadOption = None,
    as_json: AsJson = False,
) -> None:
    """Research a topic and write a cited report. It reads the documents and the web."""
    if not is_usable(text, ()):
        raise UsageError('The topic is empty. Usage: footnote research "How do others close payroll?" [--effort quick]')
    options = dict([NO_GO_AHEAD]) | ({"effort": effort} if effort else {})
    with_services(_run, "research", text, options, thread, as_json)


@app.command()
def persona(
    text: Annotated[str, typer.Argument(help="The customer, in a few words.", show_default=False)] = "",
    mode: Annotated[
        Literal["support", "shop"], typer.Option(help="Questions about your product, or product searches.")
    ] = "support",
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Such as ko. Default: the text's.")] = None,
    count: Annotated[int, typer.Option(min=1, max=MAX_PANEL, help="The size of the panel.")] = 1,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save the questions there, for `eval`.")] = None,
    thread: ThreadOption = None,
    as_json: AsJson = False,
) -> None:
    """Simulate a customer. It shows which of their questions the documents answer."""
    options = {"mode": mode, "count": str(count)} | ({"language": language.lower()} if language else {})
    if not is_usable(text, ()):
        raise UsageError('The description is empty. Usage: footnote persona "a nurse in Busan who likes games"')
    if not is_usable(text, options.items()):
        raise UsageError(f'"{language}" is not a language code. Give two letters, as in --language ko.')
    if out and mode == "shop":
        raise UsageError("--out saves support questions, and --mode shop writes none. Leave one of them out.")

    from agent.messages import say
    from agent.workflows.persona.saving import prepare, save_questions
    from bot.settings import load_settings

    settings = load_settings()
    if not (settings.openai_api_key or settings.openai_base_url):
        raise UsageError(say("persona.no_model", settings.language).replace("`", ""))
    if out:
        prepare(out)
    reply = with_services(_run, "persona", text, options, thread, as_json)
    if out and reply.persona:
        saved = save_questions(out, reply.persona["panel"])
        print(f"Saved {saved} model-written questions. Review their labels, then: footnote eval {out}", file=sys.stderr)


async def _run(
    services: "Services", workflow: Workflow, text: str, options: dict[str, str], thread: str | None, as_json: bool
) -> "Reply":
    from bot.cli.terminal.conversation import ask, new_thread
    from bot.cli.terminal.rendering import print_reply

    if not thread:
        thread = new_thread()
        print(f"To follow this up, or to resume it if it is cut off, add --thread {thread}.", file=sys.stderr)
    reply = await ask(services, text, thread, workflow=workflow, options=tuple(options.items()))
    has_failed = reply.kind == "declined" and reply.research is None
    if as_json or not has_failed:
        print_reply(reply, thread, as_json=as_json)
    if has_failed:
        raise FootnoteError(reply.text)
    return reply
