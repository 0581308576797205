"""A shallow copy of a git repository, for the length of one sync."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from agent.knowledge.connectors.files import Fetch, Fetched, Unreachable, without_credentials
from agent.knowledge.connectors.folder import canonical as local_path
from agent.knowledge.connectors.folder import walk
from agent.providers.proxy import proxy_for

CLONE_TIMEOUTS = 20

_OWN_CLONE = (sys.executable, "-P", str(Path(__file__).with_name("clone.py")))
_FORGE = re.compile(
    r"(?P<repository>https://(?:[^/@]+@)?(?:github\.com|gitlab\.com)/[^/#]+/[^/#]+?)(?:\.git)?"
    r"(?:(?:/-)?/tree/(?P<branch>[^/#]+)(?:/(?P<folder>[^#]+?))?)?/?"
)
_GIT = re.compile(r"(?:git|ssh|git\+\w+)://|\w[\w.-]*@[\w.-]+:|\w+://[^#]*\.git/?(?:#|$)")
_SSH = re.compile(r"ssh://|\w[\w.-]*@[\w.-]+:")


def accepts(location: str) -> bool:
    url = location.partition("#")[0]
    if _GIT.match(location) or _FORGE.fullmatch(url):
        return True
    return url.startswith("file://") and Path(local_path(url), ".git").exists()


def canonical(location: str) -> str:
    return without_credentials(location)


def names(place: str) -> list[str]:
    forge = _FORGE.fullmatch(place)
    address = forge["repository"] if forge else place.partition("#")[0]
    return [address.rstrip("/").replace(":", "/").rpartition("/")[2].removesuffix(".git")]


async def fetch(job: Fetch) -> AsyncGenerator[Iterator[Fetched]]:
    """`URL#branch` or `URL#branch:folder` choose a part, as does the address of a folder on GitHub or GitLab."""
    url, _, part = job.source.location.removeprefix("git+").partition("#")
    branch, _, folder = part.partition(":")
    base_url = None
    if forge := _FORGE.fullmatch(url):
        url, branch, folder = forge["repository"], forge["branch"] or branch, forge["folder"] or folder
        base_url = f"{without_credentials(url)}/blob/{branch or 'HEAD'}/{folder}"
    target = Path(tempfile.mkdtemp(prefix="footnote-git-"))
    try:
        await _clone(url, branch, target, job)
        if not await asyncio.to_thread(_holds, target, folder):
            raise Unreachable(f'{url} has no folder "{folder}". Check the part after the colon.')
        yield walk(target / folder, job, job.source.base_url or base_url)
    finally:
        await asyncio.to_thread(shutil.rmtree, target, ignore_errors=True)


def _holds(root: Path, folder: str) -> bool:
    return (root / folder).is_dir() and (root / folder).resolve().is_relative_to(root.resolve())


async def _clone(url: str, branch: str, target: Path, job: Fetch) -> None:
    timeout = CLONE_TIMEOUTS * job.settings.fetch_timeout
    try:
        command = await _command_as_visitor(url, branch, target, job) if job.is_added else _command(url, branch, target)
        complaint = await _run(command, timeout)
    except subprocess.TimeoutExpired:
        raise Unreachable(f"{url} took over {timeout:g} s to clone. Raise FOOTNOTE_FETCH_TIMEOUT.") from None
    except OSError as error:
        complaint = str(error)
    if complaint is None:
        return
    if _SSH.match(url) and not shutil.which("ssh"):
        raise Unreachable(f"{url} cannot be cloned, because ssh is not installed. Install it, or give an https URL.")
    lines = complaint.strip().splitlines() or ["git failed"]
    reason = next((line for line in lines if line.startswith("fatal:")), lines[0]).removeprefix("fatal: ")
    raise Unreachable(f"{url} cannot be cloned ({reason.rstrip('.')}). Check the address and your access to it.")


def _command(url: str, branch: str, target: Path) -> list[str]:
    """Git itself where there is one, since only it knows the user's credential helpers."""
    if git := shutil.which("git"):
        choice = [f"--branch={branch}"] if branch else []
        return [git, "clone", "--quiet", "--depth=1", *choice, "--", url, str(target)]
    return [*_OWN_CLONE, url, branch, str(target)]


async def _command_as_visitor(url: str, branch: str, target: Path, job: Fetch) -> list[str]:
    """Never git itself, which would offer the operator's credentials and look the name up again."""
    from agent.knowledge.connectors.private_addresses import public_addresses  # it loads aiohttp

    addresses = await public_addresses(urlsplit(url).hostname or "") if job.is_public_only else []
    url += ".git" if _FORGE.fullmatch(url) else ""  # without it GitLab redirects
    route = "proxy" if proxy_for(url) else ",".join(addresses)
    return [*_OWN_CLONE, url, branch, str(target), route]


async def _run(command: list[str], timeout: float) -> str | None:
    """What it wrote, if it failed. A thread waits, since the event loop cannot start a process on Windows."""
    never_prompt = {"GIT_SSH_COMMAND": "ssh -o BatchMode=yes"} | os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(  # noqa: ASYNC220 (on a thread, a cancellation could lose the process)
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=never_prompt | {"GIT_LFS_SKIP_SMUDGE": "1"},
            start_new_session=True,
        )
        try:
            failed = await asyncio.to_thread(process.wait, timeout)
        finally:
            if sys.platform != "win32" and process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # git's helper for http or ssh would outlive it
            process.kill()
            await asyncio.to_thread(process.wait)
        output.seek(0)
        return output.read().decode(errors="replace") if failed else None
