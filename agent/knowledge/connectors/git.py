"""A shallow copy of a git repository, for the length of one sync."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from agent.knowledge import locations
from agent.knowledge.connectors.files import Unreachable
from agent.settings.ingest import IngestSettings

CLONE_TIMEOUTS = 20


@dataclass(frozen=True, slots=True)
class Copy:
    folder: Path
    base_url: str | None
    """Where its files can be seen in a browser, on the hosts whose layout is known."""


@asynccontextmanager
async def checkout(location: str, settings: IngestSettings) -> AsyncIterator[Copy]:
    """`URL#branch` or `URL#branch:folder` choose a part, as does the address of a folder on GitHub or GitLab."""
    url, _, part = location.removeprefix("git+").partition("#")
    branch, _, folder = part.partition(":")
    base_url = None
    if forge := locations.FORGE.fullmatch(url):
        url, branch, folder = forge["repository"], forge["branch"] or branch, forge["folder"] or folder
        base_url = f"{locations.without_credentials(url)}/blob/{branch or 'HEAD'}/{folder}"
    target = Path(tempfile.mkdtemp(prefix="footnote-git-"))
    try:
        await _clone(url, branch, target, CLONE_TIMEOUTS * settings.fetch_timeout)
        if not await asyncio.to_thread(_holds, target, folder):
            raise Unreachable(f'{url} has no folder "{folder}". Check the part after the colon.')
        yield Copy(target / folder, base_url)
    finally:
        await asyncio.to_thread(shutil.rmtree, target, ignore_errors=True)


def _holds(root: Path, folder: str) -> bool:
    return (root / folder).is_dir() and (root / folder).resolve().is_relative_to(root.resolve())


async def _clone(url: str, branch: str, target: Path, timeout: float) -> None:
    choice = [f"--branch={branch}"] if branch else []
    never_prompt = {"GIT_SSH_COMMAND": "ssh -o BatchMode=yes"} | os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    try:
        process = await asyncio.create_subprocess_exec(
            *("git", "clone", "--quiet", "--depth=1", *choice, "--", url, str(target)),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            env=never_prompt | {"GIT_LFS_SKIP_SMUDGE": "1"},
        )
    except OSError:
        raise Unreachable(f"{url} cannot be cloned, because git is not installed. Install it.") from None
    try:
        _, complaint = await asyncio.wait_for(process.communicate(), timeout)
    except TimeoutError:
        raise Unreachable(f"{url} took over {timeout:g} s to clone. Raise FOOTNOTE_FETCH_TIMEOUT.") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        lines = complaint.decode(errors="replace").strip().splitlines() or ["git failed"]
        reason = next((line for line in lines if line.startswith("fatal:")), lines[0]).removeprefix("fatal: ")
        raise Unreachable(f"{url} cannot be cloned ({reason.rstrip('.')}). Check the address and your access to it.")
