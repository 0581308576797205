"""Google Drive: a folder that is shared with a service account, and the account's token endpoint."""

import base64
import csv
import functools
import hashlib
import io
import json
import mimetypes
import re
import time
from dataclasses import dataclass, field

import openpyxl
from aiohttp import web
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.standins.gdrive_syntax import parse_fields, parse_query, select
from tests.standins.service import Page, Refusal, Service, number, stamp

ACCOUNT = "footnote@example.iam.gserviceaccount.com"
NATIVE = "application/vnd.google-apps."
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
EXPORTS = {
    "document": ("text/markdown", "text/plain"),
    "spreadsheet": (XLSX, "text/csv"),
    "presentation": ("text/plain",),
}
READING = {f"https://www.googleapis.com/auth/{scope}" for scope in ("drive", "drive.readonly")}
REASONS = {400: "invalid", 401: "authError", 403: "forbidden", 404: "notFound", 429: "rateLimitExceeded"}

OWNER = {"id": "01", "type": "user", "role": "owner", "emailAddress": "owner@example.com"}
DOMAIN = {"id": "03", "type": "domain", "role": "reader", "domain": "example.com", "allowFileDiscovery": True}
GROUP = {"id": "04", "type": "group", "role": "reader", "emailAddress": "managers@example.com"}
ANYONE_WITH_LINK = {"id": "anyoneWithLink", "type": "anyone", "role": "reader", "allowFileDiscovery": False}


@dataclass(eq=False, kw_only=True)
class File(Page):
    """`kind` is a native type (document, spreadsheet, presentation, folder, shortcut, form) or "upload"."""

    permissions: list = field(default_factory=list)  # its own; those above it are inherited unless it is `restricted`
    unreadable: bool = False  # the account only views it, so it cannot list its permissions
    unshared: bool = False
    too_large: tuple = ()  # the types that `export` refuses; `exportLinks` still work
    resource_key: str | None = None
    target: "File | None" = None
    is_drive: bool = False

    @property
    def media_type(self):
        if self.kind != "upload":
            return NATIVE + self.kind
        return mimetypes.guess_type(self.title)[0] or "application/octet-stream"


@functools.cache
def private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class GoogleDrive(Service):
    """`root` is shared with the whole domain, and with the account as `role`. With `shared_drive`, it is a drive.

    Outside shared drives, a "reader" cannot list permissions. `outside` is a folder beside the root.
    `incomplete = True` leaves the last file out of each listing, and says so. No limit comes with `Retry-After`.
    """

    def __init__(self, folder, shared_drive=False, role="writer"):
        encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        self._pem = private_key().private_bytes(encoding, form, serialization.NoEncryption()).decode()
        super().__init__(self._pem, self._pem.splitlines()[2])
        self.key_file, self.role = folder / "service-account.json", role
        self.root = self.add_folder("Handbook", parent=None, permissions=[DOMAIN], is_drive=shared_drive)
        self.outside = self.add_folder("Elsewhere", parent=None, permissions=[DOMAIN])
        self.location = f"gdrive:{self.root.id}"
        self.route("POST /token", self._token, "token", public=True)
        self.route("GET /drive/v3/drives", self._drives)
        self.route("GET /drive/v3/drives/{id}", self._drives)
        self.route("GET /drive/v3/files", self._list, "listing")
        self.route(
            "GET /drive/v3/files/{id}", self._one, lambda r: "body" if r.query.get("alt") == "media" else "other"
        )
        self.route("GET /drive/v3/files/{id}/export", self._export, "body")
        self.route("GET /drive/v3/files/{id}/permissions", self._list_permissions)

    async def __aenter__(self):
        await super().__aenter__()
        key = {"type": "service_account", "project_id": "example", "private_key_id": "1", "private_key": self._pem}
        key |= {"client_email": ACCOUNT, "client_id": "1", "token_uri": f"{self.origin}/token"}
        self.key_file.write_text(json.dumps(key))
        api = f"{self.origin}/drive/v3"
        self.environment = {"GOOGLE_APPLICATION_CREDENTIALS": str(self.key_file), "GOOGLE_DRIVE_API_URL": api}
        return self

    def add(self, title, text="", kind="document", **options):
        """A spreadsheet's text is CSV. `raw` is what any export gives."""
        if "parent" not in options:
            options["parent"] = self.root
        file = self.keep(File, lambda n: f"1Dr_ve-{n:026}", title, text=text, kind=kind, **options)
        editor = "spreadsheets" if kind == "spreadsheet" else kind
        if kind in EXPORTS:
            file.url = f"https://docs.google.com/{editor}/d/{file.id}/edit?usp=drivesdk"
        elif kind == "folder":
            file.url = f"https://drive.google.com/drive/folders/{file.id}"
        else:
            file.url = f"https://drive.google.com/file/d/{file.id}/view?usp=drivesdk"
        return file

    def add_folder(self, title, **options):
        return self.add(title, kind="folder", **options)

    def add_shortcut(self, target, **options):
        """Its dates and permissions are its own, not the target's."""
        return self.add(target.title, kind="shortcut", target=target, **options)

    def upload(self, name, data, **options):
        return self.add(name, kind="upload", raw=data, **options)

    def restrict(self, file, to=(GROUP,)):
        """Limited access: only these, the owner and the account read it. `modifiedTime` stays."""
        file.restricted, file.permissions = True, list(to)
        file.version += 1

    def recover(self):
        super().recover()
        self.incomplete = False

    def authorise(self, request):
        if (scopes := self.scopes(request)) is None:
            raise Refusal(401, "Request had invalid authentication credentials.")
        if self.lacks_scope or not scopes & READING:
            raise Refusal(403, "Request had insufficient authentication scopes.", "insufficientPermissions")

    def error(self, request, status, message, code):
        if request.kind == "token":
            return {"error": code or "internal_failure", "error_description": message}
        reason = code or REASONS.get(status, "backendError")
        cause = {"message": message, "domain": "usageLimits" if "ateLimit" in reason else "global", "reason": reason}
        return {"error": {"code": status, "message": message, "errors": [cause]}}

    def limited(self, request, seconds, turn):
        ways = Refusal(403, "User rate limit exceeded.", "userRateLimitExceeded"), Refusal(429, "Rate Limit Exceeded")
        return self.refuse(request, ways[turn % 2])

    def _token(self, request):
        if request.body.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
            raise Refusal(400, "Invalid grant_type", "unsupported_grant_type")
        try:
            signed, _, signature = request.body["assertion"].rpartition(".")
            private_key().public_key().verify(_decode(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256())
            header, claims = (json.loads(_decode(part)) for part in signed.split("."))
            valid = header["alg"] == "RS256" and claims["iss"] == ACCOUNT and not self.revoked
            valid &= claims["aud"] in (f"{self.origin}/token", "https://oauth2.googleapis.com/token")
            valid &= claims["iat"] - 300 <= time.time() < claims["exp"] <= claims["iat"] + 3900
        except (InvalidSignature, KeyError, ValueError):
            valid = False
        if not valid:
            raise Refusal(400, "Invalid JWT Signature.", "invalid_grant")
        if not claims.get("scope"):
            raise Refusal(400, "Invalid OAuth scope or ID token audience provided.", "invalid_scope")
        self.secrets.append(request.body["assertion"])
        token = self.issue_token("ya29.drive-", claims["scope"].split())
        return {"access_token": token, "expires_in": 3599, "token_type": "Bearer"}

    def _find(self, request, id, any_drive=False):
        file = self.pages.get(id)
        if not file or not _shared(file) or not _unlocked(request, file):
            raise Refusal(404, f"File not found: {id}.")
        if _drive(file) and not any_drive and not _says(request, "supportsAllDrives"):
            raise Refusal(404, f"File not found: {id}.")
        return file

    def _results(self, request, name, items, show, size, default, **more):
        """`nextPageToken`, like anything else, comes only if `fields` names it."""
        kind = f"drive#{name[:-1]}List"
        fields = parse_fields(request.query.get("fields", f"kind,nextPageToken,{default}"), kind)
        items, cursor = self.paged(items, request.query.get("pageToken"), number(request.query, "pageSize", *size))
        shown = {"kind": kind, name: [show(item) for item in items], **more}
        return select(shown | ({"nextPageToken": cursor} if cursor else {}), fields)

    def _drives(self, request, id=None):
        drives = [{"kind": "drive#drive", "id": f.id, "name": f.title} for f in self.pages.values() if f.is_drive]
        if not id:
            return self._results(request, "drives", drives, dict, (10, 100), "drives")
        for drive in drives:
            if drive["id"] == id:
                return select(drive, parse_fields(request.query.get("fields", "*"), "drive#drive"))
        raise Refusal(404, f"Shared drive not found: {id}")

    def _list(self, request):
        corpora, drive = request.query.get("corpora", "user"), request.query.get("driveId")
        all_drives = _says(request, "supportsAllDrives") and _says(request, "includeItemsFromAllDrives")
        if (corpora == "drive") != bool(drive):
            raise Refusal(403, "The driveId parameter must be specified if and only if corpora is set to drive.")
        if corpora in ("drive", "allDrives") and not all_drives:
            raise Refusal(403, "The includeItemsFromAllDrives and supportsAllDrives parameters must be set to true.")
        if drive and not (drive in self.pages and self.pages[drive].is_drive):
            raise Refusal(404, f"Shared drive not found: {drive}")
        matches = parse_query(request.query.get("q", ""))
        files = [file for file in self.pages.values() if matches(file) and _shared(file) and not file.is_drive]
        files = [file for file in files if not file.parent or _unlocked(request, file.parent)]
        # Without the two flags, a shared drive's folder looks empty.
        files = [file for file in files if (_drive(file) == drive if drive else all_drives or not _drive(file))]
        default = "incompleteSearch,files(kind,id,name,mimeType,resourceKey,driveId)"
        files = files[:-1] if self.incomplete else files
        show = functools.partial(self._show, request)
        return self._results(request, "files", files, show, (100, 1000), default, incompleteSearch=self.incomplete)

    def _one(self, request, id):
        file = self._find(request, id)
        if request.query.get("alt") != "media":
            fields = request.query.get("fields", "kind,id,name,mimeType,resourceKey,driveId")
            return select(self._show(request, file), parse_fields(fields, "drive#file"))
        if file.kind != "upload":
            raise Refusal(403, "Only files with binary content can be downloaded.", "fileNotDownloadable")
        self.bodies.append(id)
        return web.Response(body=file.raw, content_type=file.media_type)

    def _export(self, request, id):
        file, type = self._find(request, id, any_drive=True), request.query.get("mimeType")
        if not type:
            raise Refusal(400, "Required parameter: mimeType", "required")
        if file.kind not in EXPORTS:
            raise Refusal(403, "Export only supports Docs Editors files.", "fileNotExportable")
        if type not in EXPORTS[file.kind]:
            raise Refusal(400, "The requested conversion is not supported.", "badRequest")
        if type in file.too_large or len(data := _exported(file, type)) > 10 * 2**20:
            raise Refusal(403, "This file is too large to be exported.", "exportSizeLimitExceeded")
        self.bodies.append(id)
        return web.Response(body=data, content_type=type)

    def _list_permissions(self, request, id):
        file = self._find(request, id)
        if file.unreadable or not (_drive(file) or self._can_share(file)):
            message = "The user does not have sufficient permissions for this file."
            raise Refusal(403, message, "insufficientFilePermissions")
        default = "permissions(kind,id,type,role,allowFileDiscovery)"  # so no `view` unless it is asked for
        return self._results(request, "permissions", self._permissions(file), dict, (100, 100), default)

    def _can_share(self, file):
        return self.role != "reader" and not file.unreadable

    def _permissions(self, file):
        account = {"id": "02", "type": "user", "role": self.role, "emailAddress": ACCOUNT}
        drive, found, cut_off = _drive(file), {}, False
        for above in file.lineage():
            members = [OWNER | {"role": "organizer"} if drive else OWNER, account]
            for grant in [*above.permissions, *(members if above.restricted or not above.parent else [])]:
                detail = {"permissionType": "member" if above.is_drive else "file", "role": grant["role"]}
                detail |= {"inherited": above is not file}
                detail |= {"inheritedFrom": above.id} if drive and above is not file else {}
                shown = {"kind": "drive#permission", **grant, "permissionDetails": [detail]}
                if not cut_off:
                    found.setdefault(grant["id"], shown)
                elif file.restricted and file.kind == "folder":  # they see that the folder exists, and no more
                    limited = {"role": "reader", "view": "metadata", "inheritedPermissionsDisabled": True}
                    found.setdefault(grant["id"], shown | limited)
            cut_off |= above.restricted
        return list(found.values())

    def _show(self, request, file):
        drive, permissions = _drive(file), self._permissions(file)
        shown = {
            **{"kind": "drive#file", "id": file.id, "name": file.title, "mimeType": file.media_type},
            **{"createdTime": stamp(file.created, ".000"), "modifiedTime": stamp(file.edited, ".000")},
            **{"version": str(file.version), "webViewLink": file.url, "resourceKey": file.resource_key},
            **{"trashed": any(above.deleted for above in file.lineage()), "explicitlyTrashed": file.deleted},
            **{"parents": file.parent and [file.parent.id], "driveId": drive},
            "capabilities": {"canShare": self._can_share(file), "canDownload": True},
            "inheritedPermissionsDisabled": file.restricted,
            "permissionIds": None if file.unreadable else [grant["id"] for grant in permissions],
            "permissions": permissions if self._can_share(file) and not drive else None,
            "hasAugmentedPermissions": bool(file.permissions) if drive else None,
        }
        if file.kind == "upload":
            shown |= {"size": str(len(file.raw)), "md5Checksum": hashlib.md5(file.raw).hexdigest()}
        if target := file.target:
            shown["shortcutDetails"] = {"targetId": target.id, "targetMimeType": target.media_type}
            shown["shortcutDetails"] |= {"targetResourceKey": target.resource_key} if target.resource_key else {}
        if file.kind in EXPORTS and re.search(r"exportLinks|\*", request.query.get("fields", "")):
            shown["exportLinks"] = {  # on another of Google's hosts, which wants the token too
                type: self.files.link(file, functools.partial(_exported, file, type), self.scopes)
                for type in EXPORTS[file.kind]
            }
        return {name: value for name, value in shown.items() if value is not None}


def _decode(part):
    return base64.urlsafe_b64decode(part + "==")


def _says(request, flag):
    return request.query.get(flag, "").lower() == "true"


def _shared(file):
    return not any(above.unshared for above in file.lineage())


def _unlocked(request, file):
    keys = request.headers.get("X-Goog-Drive-Resource-Keys", "").replace(" ", "").split(",")
    return not file.resource_key or f"{file.id}/{file.resource_key}" in keys


def _drive(file):
    return next((above.id for above in file.lineage() if above.is_drive), None)


def _exported(file, type):
    if file.raw:
        return file.raw if isinstance(file.raw, bytes) else file.raw.encode()
    if type == XLSX:
        book, data = openpyxl.Workbook(), io.BytesIO()
        for row in csv.reader(file.text.splitlines()):
            book.active.append(row)
        book.save(data)
        return data.getvalue()
    if type == "text/markdown":
        return re.sub(r"[\\*_`\[\]<>#!+=~]", r"\\\g<0>", file.text).encode()
    return file.text.replace("\n", "\r\n").encode("utf-8-sig" if type == "text/plain" else "utf-8")
