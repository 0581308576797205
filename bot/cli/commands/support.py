"""`tickets`, `answers` and `threshold`: what staff do from the terminal."""

import getpass
from enum import StrEnum
from typing import Annotated

import typer

from agent.core.errors import UsageError
from agent.core.identity import Actor
from agent.text.plain import one_line, storable
from bot.cli.commands import AsJson, run_async, with_database

app = typer.Typer()
tickets = typer.Typer()
answers = typer.Typer()
threshold = typer.Typer()
app.add_typer(tickets, name="tickets")
app.add_typer(answers, name="answers")
app.add_typer(threshold, name="threshold")


class TicketState(StrEnum):
    OPEN = "open"
    CLAIMED = "claimed"
    RESOLVED = "resolved"
    REOPENED = "reopened"


TicketNumber = Annotated[int, typer.Argument(help="The ticket's number.")]
AnswerNumber = Annotated[int, typer.Argument(help="The saved answer's number.")]
StaffName = Annotated[str | None, typer.Option("--as", help="The name that the asker sees. Default: your login.")]


@tickets.callback(invoke_without_command=True)
def list_tickets(
    context: typer.Context,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV in which no cell can run as a formula.")] = False,
    state: Annotated[list[TicketState] | None, typer.Option(help="Only tickets in this state. Repeatable.")] = None,
) -> None:
    """List, show, answer, resolve and export tickets."""
    if context.invoked_subcommand:
        return
    if as_json and as_csv:
        raise UsageError("--json and --csv cannot be combined. Choose one.")
    from bot.cli import staff

    form: staff.ListFormat = "json" if as_json else "csv" if as_csv else "text"
    staff.read(staff.list_tickets, [one.value for one in state or TicketState], form)


@tickets.command("show")
def show_ticket(number: TicketNumber, as_json: AsJson = False) -> None:
    """Show a ticket and all that happened on it."""
    from bot.cli import staff

    staff.read(staff.show_ticket, number, as_json)


@tickets.command("answer")
def answer_ticket(
    number: TicketNumber, text: Annotated[str, typer.Argument(help="Your reply, as Markdown.")], name: StaffName = None
) -> None:
    """Reply to the asker under your name."""
    from bot.cli import staff

    staff.write(staff.answer_ticket, number, text, _operator(name))


@tickets.command("resolve")
def resolve_ticket(
    number: TicketNumber,
    name: StaffName = None,
    save: Annotated[bool, typer.Option("--save", help="Also save what `tickets answer` said as an answer.")] = False,
) -> None:
    """Mark a ticket as resolved."""
    from bot.cli import staff

    if save:
        print(with_database(staff.resolve_and_save, number, _operator(name)))
    else:
        staff.write(staff.resolve_ticket, number, _operator(name))


@tickets.command("reopen")
def reopen_ticket(number: TicketNumber, name: StaffName = None) -> None:
    """Reopen a resolved ticket."""
    from bot.cli import staff

    staff.write(staff.reopen_ticket, number, _operator(name))


@answers.callback(invoke_without_command=True)
def list_answers(context: typer.Context, as_json: AsJson = False) -> None:
    """List, add, widen and remove the answers that staff saved."""
    if not context.invoked_subcommand:
        from bot.cli import staff

        staff.read(staff.list_answers, as_json)


@answers.command("add")
def add_answer(
    question: Annotated[str, typer.Argument(help="The question, as people ask it.")],
    answer: Annotated[str, typer.Argument(help="The answer, as Markdown.")],
    collection: Annotated[str, typer.Option(help="The collection that it joins.")] = "default",
    name: StaffName = None,
) -> None:
    """Save a staff answer."""
    from bot.cli import staff

    staff.write(staff.add_answer, question, answer, _operator(name), collection)


@answers.command("propose")
def propose_answers(
    channel: Annotated[str, typer.Argument(help="The id of a Slack or Discord channel, or of a forum.")],
    days: Annotated[int, typer.Option(min=1, max=36500, help="How far back to go.")] = 180,
    limit: Annotated[int, typer.Option(min=1, help="The most threads to read in this run.")] = 200,
) -> None:
    """Propose saved answers from a channel's past threads, for staff to accept in the console."""
    from bot.cli import history

    run_async(history.propose(storable(channel).strip(), days, limit))


@answers.command("widen")
def widen_answer(
    number: AnswerNumber, collection: Annotated[str, typer.Option(help="The collection to add it to.")] = "default"
) -> None:
    """Let everyone who reads a collection get this answer."""
    from bot.cli import staff

    staff.write(staff.widen_answer, number, collection)


@answers.command("remove")
def remove_answer(number: AnswerNumber) -> None:
    """Remove a saved answer."""
    from bot.cli import staff

    staff.write(staff.remove_answer, number)


@threshold.callback(invoke_without_command=True)
def show_threshold(context: typer.Context, as_json: AsJson = False) -> None:
    """See, freeze and reset the answer threshold that ratings move."""
    if not context.invoked_subcommand:
        from bot.cli import staff

        staff.read(staff.show_threshold, as_json)


@threshold.command()
def freeze() -> None:
    """Keep the threshold where it is, whatever the ratings say."""
    from bot.cli import staff

    staff.write(staff.freeze_threshold, True)


@threshold.command()
def unfreeze() -> None:
    """Let new ratings move the threshold again."""
    from bot.cli import staff

    staff.write(staff.freeze_threshold, False)


@threshold.command()
def reset() -> None:
    """Go back to FOOTNOTE_ANSWER_THRESHOLD."""
    from bot.cli import staff

    staff.write(staff.reset_threshold)


def _operator(name: str | None) -> Actor:
    try:
        return Actor("terminal", one_line(storable(name or "")) or getpass.getuser())
    except (KeyError, OSError):
        raise UsageError("Your login name cannot be found. Give a name with --as.") from None
