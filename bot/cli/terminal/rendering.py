"""A reply as a terminal shows it: styled on a screen, plain in a pipe."""

import re

from rich.console import Console
from rich.markdown import Markdown

from agent.citations.numbering import source_lines
from agent.core.reply import Reply
from bot.chat.markdown import Renderer
from bot.cli.batch import print_json

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Plain(Renderer):
    def text(self, text: str) -> str:
        return text

    def link(self, label: str, url: str) -> str:
        return f"{label} <{url}>" if label else url


def printable(text: str) -> str:
    """Without the control characters by which a document could drive the terminal."""
    return _CONTROL.sub("", text)


def show(reply: Reply) -> None:
    print_markdown(reply.full_text or reply.text)
    print_markdown(source_lines(reply), style="dim")


def print_markdown(markdown: str, style: str = "none") -> None:
    if not markdown:
        return
    console = Console()
    if console.is_terminal:
        lines = printable(Renderer().render(markdown))
        console.print(Markdown(_keep_line_breaks(lines), style=style, hyperlinks=False), "")
    else:
        print(printable(_Plain().render(markdown)), end="\n\n", flush=True)


def _keep_line_breaks(markdown: str) -> str:
    """Chat shows a line break where the text has one; Rich would join the lines."""
    pieces = re.split(r"(```.*?```)", markdown, flags=re.DOTALL)
    return "".join(
        piece if index % 2 else re.sub(r"(?<=\S)\n(?=\S)", "  \n", piece) for index, piece in enumerate(pieces)
    )


def print_reply(reply: Reply, thread: str, *, as_json: bool) -> None:
    if as_json:
        print_json(reply.model_dump(mode="json") | {"thread": thread})
    else:
        show(reply)
