"""What a source's location means: its kind, the form in which it is stored, and its default name."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from agent.core.errors import UsageError

Kind = Literal["path", "git", "site"]

FORGE = re.compile(
    r"(?P<repository>https://(?:[^/@]+@)?(?:github\.com|gitlab\.com)/[^/#]+/[^/#]+?)(?:\.git)?"
    r"(?:(?:/-)?/tree/(?P<branch>[^/#]+)(?:/(?P<folder>[^#]+?))?)?/?"
)
_GIT = re.compile(r"(?:git|ssh|git\+\w+)://|\w[\w.-]*@[\w.-]+:|\w+://[^#]*\.git/?(?:#|$)")
_CREDENTIALS = re.compile(r"(https?://)[^/\s]*@")


def kind(location: str) -> Kind:
    if _GIT.match(location) or FORGE.fullmatch(location.partition("#")[0]):
        return "git"
    if location.lower().startswith(("http://", "https://")):
        return "site"
    if location.startswith("file://"):
        return "git" if (path(location.partition("#")[0]) / ".git").exists() else "path"
    if re.match(r"\w{2,}://", location):
        raise UsageError(f"{location.partition(':')[0]}:// sources are not read. Give a path, a web or a git URL.")
    return "path"


def path(location: str) -> Path:
    text = unquote(location.removeprefix("file://")) if location.startswith("file://") else location
    return Path(os.path.normpath(Path(text).expanduser().absolute()))


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub(r"\1", text)


def canonical(location: str) -> str:
    return str(path(location)) if kind(location) == "path" else without_credentials(location)


def names(location: str) -> list[str]:
    """Names that the source might go by, the shortest first."""
    place = canonical(location)
    if kind(location) == "path":
        parts = Path(place).parts
        return [*("/".join(parts[-count:]) for count in range(1, len(parts))), place]
    if kind(location) == "git":
        forge = FORGE.fullmatch(place)
        address = forge["repository"] if forge else place.partition("#")[0]
        return [re.split("[/:]", address.rstrip("/"))[-1].removesuffix(".git"), place]
    try:
        url = urlsplit(place)
    except ValueError:
        raise UsageError(f"{place} is not a URL. Write it as https://docs.example.com/guide/.") from None
    return [(url.netloc + url.path).rstrip("/"), place]
