"""From a file's path to its address on the published site."""

import posixpath
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urljoin, urlsplit

from agent.knowledge import outline
from agent.text.markdown import Segment, segments

_MARKDOWN = (".md", ".mdx", ".markdown")
_FILE_BROWSERS = ("/blob/", "/src/branch/")


def published(base_url: str, path: str, slug: str | None = None) -> str:
    """Markdown loses its extension and reStructuredText and AsciiDoc become .html, as site generators have it.

    For another layout, the base URL says where `{path}` or `{stem}` (the path without its extension) goes, or
    `{slug}`: the page's usual address, in lower case and with hyphens for spaces.
    """
    file = PurePosixPath(path)
    stem, extension = path.removesuffix(file.suffix), file.suffix.lower()
    if "{path}" in base_url or "{stem}" in base_url:
        return base_url.replace("{path}", quote(path)).replace("{stem}", quote(stem))
    if any(sign in base_url for sign in _FILE_BROWSERS):
        page = path
    elif slug:
        page = slug if "/" in slug else posixpath.join(posixpath.dirname(path), slug)
    elif extension in _MARKDOWN:
        page = stem.removesuffix(file.stem) if file.stem.lower() in ("index", "_index", "readme") else stem
    else:
        page = f"{stem}.html" if extension in (".rst", ".rest", ".adoc", ".asciidoc") else path
    if "{slug}" in base_url:
        page = page if slug or extension not in _MARKDOWN else "/".join(map(outline.slug, page.split("/")))
        address = quote(page.strip("/"))
        return base_url.replace("{slug}" if address else "{slug}/", address).replace("{slug}", "")
    return f"{base_url.rstrip('/')}/{quote(page.lstrip('/'))}"


def absolute_links(markdown: str, url: str, path: str, base_url: str | None) -> str:
    """With links that also work in chat."""

    def resolved(target: str) -> str:
        try:
            parts = urlsplit(target)
        except ValueError:
            return target
        if parts.scheme or target.startswith(("<", "{")):
            return target
        if base_url and parts.path.endswith((".md", ".mdx", ".rst")) and not parts.path.startswith("/"):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(parts.path)))
            return published(base_url, other) + (f"#{parts.fragment}" if parts.fragment else "")
        return urljoin(url, target)

    def written(segment: Segment) -> str:
        if not segment.target:
            return segment.text
        before = f"[{segment.label}]("
        return segment.text.replace(before + segment.target, before + resolved(segment.target), 1)

    return "".join(map(written, segments(markdown)))
