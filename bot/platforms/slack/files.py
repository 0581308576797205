"""Files to and from Slack."""

from urllib.parse import urljoin, urlsplit

import aiohttp

from agent.core.request import ConversationRef
from agent.providers.proxy import is_loopback, proxy_for
from bot.chat.events import File
from bot.chat.platform import Refused
from bot.chat.posts import Upload
from bot.platforms.downloads import read_at_most
from bot.platforms.slack.api import Api, reaching
from bot.platforms.slack.errors import add_scope, failure

FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
MAX_REDIRECTS = 3


async def upload(api: Api, place: ConversationRef, file: Upload) -> None:
    doing, data = "take a file", file.text.encode()
    slot = await api.call(doing, api.client.files_getUploadURLExternal(filename=file.name, length=len(data)))
    with reaching(doing):
        async with api.session.post(slot["upload_url"], data=data, proxy=proxy_for(slot["upload_url"])) as reply:
            if reply.status != 200:
                raise failure(doing, reply.status, {}, reply.headers)
    files = [{"id": slot["file_id"], "title": file.name}]
    thread = place.thread or None
    await api.call(
        doing, api.client.files_completeUploadExternal(files=files, channel_id=place.channel, thread_ts=thread)
    )


async def download(api: Api, file: File, max_bytes: int) -> bytes:
    doing, url = "give a file", file.url
    if url.isalnum():
        details = (await api.call(doing, api.client.files_info(file=url)))["file"]
        url = details.get("url_private_download") or details.get("url_private") or ""
    if not _is_slacks(url, api.client.base_url):
        raise Refused("The file is kept outside Slack. Upload the file itself.")
    headers = {"Authorization": f"Bearer {api.client.token}"}
    with reaching(doing):
        for _ in range(MAX_REDIRECTS + 1):
            async with api.session.get(url, headers=headers, proxy=proxy_for(url), allow_redirects=False) as reply:
                if reply.status == 200:
                    return await _read(reply, file, max_bytes)
                if reply.status == 404:
                    raise Refused("The file was deleted. Upload it again.")
                if reply.status == 429 or reply.status >= 500:
                    raise failure(doing, reply.status, {}, reply.headers)
                url = urljoin(url, reply.headers.get("Location", ""))
                if reply.status >= 400 or not _is_slacks(url, api.client.base_url):
                    break
    raise _not_signed_in()


async def _read(reply: aiohttp.ClientResponse, file: File, max_bytes: int) -> bytes:
    """Without the scope, Slack answers 200 with its sign-in page. A real HTML file is known by its size."""
    is_page = reply.content_type == "text/html"
    if is_page and not (file.media_type == "text/html" or file.name.lower().endswith((".html", ".htm"))):
        raise _not_signed_in()
    data = await read_at_most(reply, max_bytes)
    if is_page and len(data) != file.size:
        raise _not_signed_in()
    return data


def _is_slacks(url: str, api_url: str) -> bool:
    """Whether the token may go there. A file shared from a drive has that drive's URL."""
    parts = urlsplit(url)
    if is_loopback(api_url):
        return is_loopback(url) and parts.port == urlsplit(api_url).port
    is_own_endpoint = parts[:2] == urlsplit(api_url)[:2] and parts.hostname != "slack.com"
    return is_own_endpoint or (parts.scheme == "https" and parts.hostname in FILE_HOSTS)


def _not_signed_in() -> Refused:
    return Refused(f"Slack asked the bot to sign in instead of giving the file. {add_scope('files:read')}")
