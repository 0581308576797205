"""From a file's path to its address on the published site."""

import posixpath
import re
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urljoin, urlsplit

_CODE_OR_LINK = re.compile(r"(?ms:^[ >]*(`{3,}|~{3,}).*?^[ >]*\1)|`[^`\n]*`|(?<=\]\()(?P<target>[^()\s]+)(?=[ )])")
_FILE_BROWSERS = ("/blob/", "/src/branch/")


def published(base_url: str, path: str, slug: str | None = None) -> str:
    """Markdown loses its extension and reStructuredText becomes .html, as site generators have it.

    For another layout, the base URL says where `{path}` or `{stem}` (the path without its extension) goes.
    """
    file = PurePosixPath(path)
    stem, extension = path.removesuffix(file.suffix), file.suffix.lower()
    if "{path}" in base_url or "{stem}" in base_url:
        return base_url.replace("{path}", quote(path)).replace("{stem}", quote(stem))
    if any(sign in base_url for sign in _FILE_BROWSERS):
        page = path
    elif slug:
        page = slug if "/" in slug else posixpath.join(posixpath.dirname(path), slug)
    elif extension in (".md", ".mdx", ".markdown"):
        page = stem.removesuffix(file.stem) if file.stem.lower() in ("index", "_index", "readme") else stem
    else:
        page = f"{stem}.html" if extension in (".rst", ".rest") else path
    return f"{base_url.rstrip('/')}/{quote(page.lstrip('/'))}"


def absolute_links(markdown: str, url: str, path: str, base_url: str | None) -> str:
    """With links that also work in chat."""

    def resolve(match: re.Match[str]) -> str:
        target = match["target"]
        if not target or re.match(r"[a-zA-Z][\w+.-]*:|[<{]", target):
            return match[0]
        try:
            parts = urlsplit(target)
        except ValueError:
            return target
        if base_url and re.search(r"\A[^/].*\.(?:mdx?|rst)\Z", parts.path):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(parts.path)))
            return published(base_url, other) + (f"#{parts.fragment}" if parts.fragment else "")
        return urljoin(url, target)

    return _CODE_OR_LINK.sub(resolve, markdown)
