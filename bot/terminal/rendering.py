"""A reply as a terminal shows it: styled on a screen, plain in a pipe."""

import re

from rich.console import Console
from rich.markdown import Markdown

from agent.citations.numbering import source_lines
from agent.reply import Reply
from bot.cli.batch import print_json
from bot.markdown import Renderer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Plain(Renderer):
    def text(self, text: str) -> str:
        return text

    def link(self, label: str, url: str) -> str:
        return f"{label} <{url}>" if label else url


def printable(text: str) -> str:
    """Without the control characters by which a document could drive the terminal."""
    return _CONTROL.sub("", text)


def show(console: Console, reply: Reply) -> None:
    for markdown, style in ((reply.full_text or reply.text, "none"), (source_lines(reply), "dim")):
        if not markdown:
            continue
        if console.is_terminal:
            lines = printable(Renderer().render(markdown))
            console.print(Markdown(_keep_line_breaks(lines), style=style, hyperlinks=False))
        else:
            print(printable(_Plain().render(markdown)), file=console.file, flush=True)
        console.print()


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
        show(Console(), reply)
