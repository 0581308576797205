"""What a slash command, or a message that starts a workflow, asks for."""

from dataclasses import dataclass

from agent.core.workflow_arguments import Options, Workflow, is_usable, split_options
from agent.intent.commands import workflow_prefix
from agent.messages import say
from bot.chat.ephemeral import ephemeral_place
from bot.chat.events import Command
from bot.chat.posts import Post
from bot.inbox import store as inbox
from bot.inbox.store import Envelope, Incoming


@dataclass(frozen=True, slots=True)
class ParsedCommand:
    text: str
    workflow: Workflow | None = None
    options: Options = ()


def parse_message(text: str) -> ParsedCommand:
    """A message as it stands, or the workflow that it starts, as in `research: --effort deep payroll law`."""
    prefix = workflow_prefix(text)
    return _with_options(*prefix) if prefix else ParsedCommand(text)


def parse_command(command: Command, language: str) -> Incoming | Post:
    """What to queue, or what to tell the person instead."""
    text = command.text.strip()
    if command.name == "footnote":
        word, rest = [*text.split(maxsplit=1), "", ""][:2]
        if word.lower().rstrip(":") != "persona":
            return Post(say("chat.help", language))
        parsed = _with_options("persona", rest)
    else:
        parsed = _with_options("research", text) if command.name == "research" else parse_message(text)
    if not parsed.text or (parsed.workflow and not is_usable(parsed.text, parsed.options)):
        return Post(say(f"chat.usage_{parsed.workflow or 'ask'}", language))
    envelope = Envelope(
        ephemeral_place(command.place, command.author) if command.private else command.place,
        command.author,
        command.id,
        files=command.files,
        direct=command.direct,
        command=not command.private,
        response=command.response,
        workflow=parsed.workflow,
        options=parsed.options,
    )
    key = inbox.message_key(command.place, f"command-{command.id}")
    return Incoming(key, None, parsed.text, envelope, command.sent_at, long=parsed.workflow is not None)


def in_private(asked: Incoming) -> Incoming:
    """The same question, as if it had come by `/ask --private`."""
    said = asked.envelope
    envelope = Envelope(ephemeral_place(said.place, said.author), said.author, shared=said.shared)
    return Incoming(f"{asked.key}/private", None, asked.text, envelope, asked.sent_at)


def _with_options(workflow: Workflow, text: str) -> ParsedCommand:
    topic, options = split_options(workflow, text)
    return ParsedCommand(topic, workflow, options)
