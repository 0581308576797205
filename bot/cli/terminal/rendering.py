"""A reply as a terminal shows it: styled on a screen, plain in a pipe."""

from rich.console import Console
from rich.markdown import Markdown

from agent.citations.numbering import source_lines
from agent.core.reply import Reply
from bot.chat.markdown import Renderer
from bot.cli.output import print_json, printable


class _Plain(Renderer):
    def text(self, text: str) -> str:
        return text

    def link(self, label: str, url: str) -> str:
        return f"{label} <{url}>" if label else url


def show(reply: Reply) -> None:
    print_markdown(reply.full_text or reply.text)
    print_markdown(source_lines(reply), style="dim")


def print_markdown(markdown: str, style: str = "none") -> None:
    if not markdown:
        return
    console = Console()
    if console.is_terminal:
        document = Markdown(printable(Renderer().render(markdown)), style=style, hyperlinks=False)
        for token in (token for block in document.parsed for token in block.children or ()):
            if token.type == "softbreak":  # chat shows a line break there; Rich would join the lines
                token.type = "hardbreak"
        console.print(document, "")
    else:
        print(printable(_Plain().render(markdown)), end="\n\n", flush=True)


def print_reply(reply: Reply, thread: str, *, as_json: bool) -> None:
    if as_json:
        print_json(reply.model_dump(mode="json") | {"thread": thread})
    else:
        show(reply)
