"""A Google Drive folder or shared drive with everything under it, or one file."""

import asyncio
import re
from functools import partial
from http import HTTPStatus
from typing import ClassVar

import requests
from google.auth import exceptions
from google.auth.transport.requests import Request
from google.oauth2.service_account import Credentials

from agent.core.errors import UsageError
from agent.core.retry import retry_after
from agent.knowledge.connectors.addresses import EXTENSIONS
from agent.knowledge.connectors.files import Failed, Fetch, Gone, Skipped, SourceFile, Unreachable, label
from agent.knowledge.connectors.services.api import ApiError, Json, Outage, Reply
from agent.knowledge.connectors.services.service import Service, Steps, Task, Unverified, Withdrawn, day
from agent.knowledge.readers import FORMATS, suffix
from agent.providers.proxy import is_loopback

SIGN_IN = "Set GOOGLE_APPLICATION_CREDENTIALS to a service account's JSON key file."
SCOPE = "https://www.googleapis.com/auth/drive.readonly"
NATIVE = "application/vnd.google-apps."
EXPORTS = {
    f"{NATIVE}document": ("text/markdown", ".md"),
    f"{NATIVE}presentation": ("text/plain", ".txt"),
    # As CSV it would be the first sheet only.
    f"{NATIVE}spreadsheet": ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", ".xlsx"),
}

_GRANT = "type,role,domain,emailAddress,allowFileDiscovery,view"
_FILE = (
    "id,name,mimeType,trashed,modifiedTime,md5Checksum,size,webViewLink,driveId,resourceKey,shortcutDetails,"
    f"permissions({_GRANT})"
)
_ALL_DRIVES = {"supportsAllDrives": "true"}
_PICTURE = re.compile(rb"(?m)^\[[\w-]+\]: <?data:.*$|!\[\]\[[\w-]+\]|(?<=\]\()data:[^)\s]*")


class Drive(Service):
    title = "Google Drive"
    remedies: ClassVar = {
        401: SIGN_IN,
        403: "Enable the Drive API in the key's project, and share the folder with the service account as an editor.",
        404: "Check the folder's id, and share it with the service account's address.",
    }

    def __init__(self, job: Fetch, parts: dict[str, str]) -> None:
        super().__init__(job, parts)
        self.base = self.settings.google_drive_api_url.rstrip("/").removesuffix("/drive/v3") + "/drive/v3"

    async def sign_in(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {await asyncio.to_thread(self._token)}"}

    def _token(self) -> str:
        if not (path := self.settings.google_application_credentials):
            raise UsageError(SIGN_IN)
        try:
            account = Credentials.from_service_account_file(  # type: ignore[no-untyped-call]
                path.expanduser(), scopes=[SCOPE], subject=self.settings.google_drive_subject
            )
        except (OSError, ValueError, AttributeError):  # not its text: people paste the key where its path goes
            raise UsageError(f"The key file is missing, or is no service account's key. {SIGN_IN}") from None
        try:
            with requests.Session() as session:
                session.trust_env = not is_loopback(self.base)
                account.refresh(partial(Request(session), timeout=self.settings.fetch_timeout, allow_redirects=False))
        except exceptions.GoogleAuthError as error:
            if isinstance(error, exceptions.TransportError) or error.retryable:
                raise Unreachable("Google's sign-in cannot be reached. Check the network, or try later.") from None
            raise Unreachable(f"Google refused the key ({str(error.args[0]).rstrip('.')}). {SIGN_IN}") from None
        self.account = f"{account.service_account_email} {self.settings.google_drive_subject}"
        return str(account.token)

    def pause_asked(self, reply: Reply) -> float | None:
        is_limited = reply.status == HTTPStatus.FORBIDDEN and b"ratelimitexceeded" in reply.body.lower()
        return retry_after(reply.headers) or 0 if is_limited else super().pause_asked(reply)

    async def open(self) -> str:
        self._top = await self._look_up(self.parts["id"])
        if self._top.get("trashed"):
            raise Withdrawn(f"{self._top['name']} is in the bin. Restore it, or remove the source.")
        return str(self._top["name"])

    async def listing(self) -> Steps:
        """Listing everything costs a request for each folder, and the feed of changes misses what a move carries."""
        yield self._task(self._top, "" if self._top["mimeType"] == f"{NATIVE}folder" else self._top["name"])

    def _task(self, file: Json, path: str) -> Task:
        if file["mimeType"] == f"{NATIVE}folder":
            address = f"https://drive.google.com/drive/folders/{file['id']}"
            return Task(address, path, partial(self._folder, file, address, path), is_listing=True)
        address = f"https://drive.google.com/file/d/{file['id']}"
        if file["mimeType"] == f"{NATIVE}shortcut":
            return Task(address, path, partial(self._shortcut, file["shortcutDetails"], path), is_listing=True)
        return Task(address, path, partial(self._read, file, address))

    async def _folder(self, folder: Json, address: str, path: str) -> Steps:
        query = {
            "q": f"'{folder['id']}' in parents and trashed=false",
            "fields": f"nextPageToken,incompleteSearch,files({_FILE})",
            "pageSize": 1000,
            "includeItemsFromAllDrives": "true",
            **_ALL_DRIVES,
            **({"corpora": "drive", "driveId": folder["driveId"]} if "driveId" in folder else {}),
        }
        async for page in self.pages("/files", query, _onward, headers=_keyed(folder)):
            if page.get("incompleteSearch"):
                yield Failed(address, "Google Drive's listing is incomplete. Try again later.", covers="", title=path)
            for file in page["files"]:
                place = f"{path}/{file['name']}".lstrip("/")
                leads_on = file["mimeType"].endswith((".folder", ".shortcut"))
                if not self.job.selection.excludes(f"{place}/") if leads_on else self.job.selection.takes(place):
                    yield self._task(file, place)

    async def _shortcut(self, link: Json, path: str) -> Steps:
        target = await self._look_up(link["targetId"], link.get("targetResourceKey"))
        if not target.get("trashed") and (target["mimeType"] == f"{NATIVE}folder" or self.job.selection.takes(path)):
            yield self._task(target, path)

    async def _read(self, file: Json, address: str) -> Steps:
        if not self.job.source.restricted and (reason := await self._why_withheld(file)):
            yield Gone(address, reason)
            return
        title, kind = file["name"], file["mimeType"]
        export, extension = EXPORTS.get(kind, (None, ""))
        if not (export or suffix(title) in FORMATS):
            extension = EXTENSIONS.get(kind, "")
        if kind.startswith(NATIVE) and not export:
            yield Skipped(label(address, title), "other file type")
            return
        version = f"{title} {file['modifiedTime']} {file.get('md5Checksum')}"
        url, edited = file["webViewLink"], day(file["modifiedTime"])
        listed = SourceFile(address, title + extension, b"", url, None, version, title, edited)
        yield self.file(listed, partial(self._content, file, export), 0 if export else int(file.get("size", 0)))

    async def _content(self, file: Json, export: str | None) -> bytes:
        path, headers = f"/files/{file['id']}", _keyed(file)
        if not export:
            return await self.download(path, {"alt": "media", **_ALL_DRIVES}, headers=headers)
        try:
            data = await self.download(f"{path}/export", {"mimeType": export}, headers=headers)
        except ApiError as error:
            if "too large" not in str(error):
                raise
            if export != "text/markdown":
                raise ApiError("it is over Google's limit of 10 MB for an export. Split it, or exclude it.") from None
            return await self._content(file, "text/plain")  # which has no pictures
        return _PICTURE.sub(b"", data) if export == "text/markdown" else data

    async def _why_withheld(self, file: Json) -> str | None:
        """A file's permissions include those that it inherits."""
        grants = file.get("permissions") or await self._permissions(file)
        readers = [grant for grant in grants if not grant.get("view")]
        if any(reader.get("emailAddress", "").casefold() in self.everybody for reader in readers):
            return None
        keepers = (one.get("emailAddress", "") for one in readers if one.get("role") in ("owner", "organizer"))
        ours = {address.partition("@")[2].casefold() for address in keepers if address}
        wide = [
            reader
            for reader in readers
            if reader["type"] == "anyone"
            or (reader["type"] == "domain" and (not ours or reader["domain"].casefold() in ours | self.everybody))
        ]
        if any(reader.get("allowFileDiscovery") for reader in wide):
            return None
        return "restricted to those with its link" if wide else "restricted"

    async def _permissions(self, file: Json) -> list[Json]:
        query = {"fields": f"nextPageToken,permissions({_GRANT})", "pageSize": 100, **_ALL_DRIVES}
        try:
            pages = self.pages(f"/files/{file['id']}/permissions", query, _onward, headers=_keyed(file))
            return [grant async for page in pages for grant in page["permissions"]]
        except Outage:
            raise
        except ApiError as error:
            raise Unverified(str(error), error.status) from None

    async def _look_up(self, id_: str, key: str | None = None) -> Json:
        headers = _keyed({"id": id_, "resourceKey": key})
        return await self.get(f"/files/{id_}", {"fields": _FILE, **_ALL_DRIVES}, headers=headers)


def _keyed(file: Json) -> Json:
    """What was shared by link before 2021 opens only with its resource key."""
    return {"X-Goog-Drive-Resource-Keys": f"{file['id']}/{key}"} if (key := file.get("resourceKey")) else {}


def _onward(reply: Reply) -> Json | None:
    return {"pageToken": token} if (token := reply.json.get("nextPageToken")) else None


SERVICE = Drive
