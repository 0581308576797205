"""Reading an attachment's bytes."""

import aiohttp

from bot.chat.platform import Refused


async def read_at_most(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    """The size that an event gives for a file may be wrong or missing."""
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > max_bytes:
            raise Refused(f"The file is larger than {max_bytes:,} bytes. Send the part that matters.")
    return bytes(data)
