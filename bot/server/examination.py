"""`doctor`'s findings, for a server that is running."""

import asyncio
import json
import os
import subprocess
import sys

from agent.core.errors import FootnoteError
from agent.core.findings import Finding


async def examine() -> list[Finding]:
    """From a process of its own: the checks load models and open indexes, which a server would never give back."""
    process = subprocess.Popen(  # noqa: ASYNC220 (the event loop cannot start a process on Windows)
        [sys.executable, "-P", "-m", "bot", "doctor", "--json"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    try:
        output, _ = await asyncio.to_thread(process.communicate)
    finally:
        process.kill()
    if not output:
        raise FootnoteError(f"`footnote doctor` ended with code {process.returncode}, and no findings.")
    return [Finding(**one) for one in json.loads(output)]
