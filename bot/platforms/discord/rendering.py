"""A post as Discord's own Markdown, in parts that fit a message."""

import re
from dataclasses import replace

from bot.chat.markdown import Renderer, hanging, split
from bot.chat.posts import Post

MAX_CONTENT = 2000
ZERO_WIDTH = "\u200b"

_MARKUP = re.compile(r"[\\`*~|<_]|(?<=\])\(|^\(|^[#>+-]|(?<=^\d)\.(?= )|(?<=^\d\d)\.(?= )")
_FENCED = re.compile(r"(^```.*?\n```$)", re.MULTILINE | re.DOTALL)


class _DiscordMarkdown(Renderer):
    def text(self, text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", text)

    def code(self, code: str) -> str:
        return f"`` {_apart(code, 2)} ``" if "`" in code else f"`{code}`"

    def code_block(self, code: str, language: str) -> str:
        """Discord has no longer fence, and ends a block at any three backticks."""
        return f"```{language}\n{_apart(code, 3)}\n```"

    def link(self, label: str, url: str) -> str:
        if not label:
            return f"<{url}>" if url.startswith("http") else self.text(url.removeprefix("mailto:"))
        # Discord shows these as raw Markdown: a label that looks like an address, and a link to mail.
        if "://" in label or label.count("[") != label.count("]") or not url.startswith("http"):
            return f"{label} ({self.link('', url)})"
        return f"[{label}](<{url}>)"

    def heading(self, inner: str, level: int) -> str:
        return super().heading(inner, min(level, 3))

    def item(self, marker: str, inner: str) -> str:
        """A code block stays at the margin, because Discord would copy its indentation with the code."""
        pieces = _FENCED.split(inner)
        pieces[::2] = [hanging(prose, marker) for prose in pieces[::2]]
        return marker + ("\n" if inner.startswith("```") else " ") + "".join(pieces)

    def rule(self) -> str:
        return "───"


_render = _DiscordMarkdown().render


def content(post: Post) -> str:
    text = "\n".join(filter(None, [_render(post.text), _small_print(post.footer)])).strip()
    text = " ".join([*(f"<@{one.replace('role:', '&')}>" for one in post.ping), text])
    return text or ("" if post.upload else ZERO_WIDTH)  # Discord refuses an empty message.


def split_post(post: Post) -> list[Post]:
    if size(content(post)) <= MAX_CONTENT:
        return [post]
    parts = [Post(text) for text in split(post.text, MAX_CONTENT, lambda text: size(_render(text)))]
    footers = split(post.footer, MAX_CONTENT, lambda footer: size(_small_print(footer)))
    if parts and footers and size(content(Post(parts[-1].text, footers[0]))) <= MAX_CONTENT:
        parts[-1] = Post(parts[-1].text, footers.pop(0))
    parts += [Post("", footer) for footer in footers]
    return [*parts[:-1], replace(parts[-1], buttons=post.buttons, upload=post.upload)]


def size(text: str) -> int:
    """In UTF-16 units, the stricter of the ways to count an emoji."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int) -> str:
    if size(text) <= limit:
        return text
    return text.encode("utf-16-le", "surrogatepass")[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"


def _small_print(footer: str) -> str:
    pieces = _FENCED.split(_render(footer))
    pieces[::2] = ["\n".join(f"-# {line}" for line in prose.split("\n") if line.strip()) for prose in pieces[::2]]
    return "\n".join(filter(None, pieces))


def _apart(code: str, ticks: int) -> str:
    return re.sub(f"`{{{ticks},}}", lambda run: ZERO_WIDTH.join(run[0]), code)
