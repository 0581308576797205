"""The least client of each knowledge service, for checking the stand-ins without the connectors."""

import base64
import functools
import json
import ssl
import time
from contextlib import asynccontextmanager

import httpx
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from tests.standins import confluence, gdrive, github, helpdesks, notion, zendesk


class Client:
    """`links()` lists what `add` made, and `read(page)` fetches one body. A refusal raises."""

    def __init__(self, service, http):
        self.service, self.http, self.environment = service, http, service.environment

    async def get(self, path, **query):
        return (await self.http.get(path, params=query or None)).raise_for_status()

    async def post(self, path, **body):
        return (await self.http.post(path, json=body)).raise_for_status().json()

    async def links(self):
        links, cursors, cursor = set(), set(), None
        while cursor not in cursors:
            cursors.add(cursor)
            found, cursor = await self.listing(cursor)
            links.update(found)
            if not cursor:
                return links
        raise RuntimeError("The cursor repeats.")


class Confluence(Client):
    async def sign_in(self):
        self.http.auth = self.environment["CONFLUENCE_EMAIL"], self.environment["CONFLUENCE_TOKEN"]
        self.http.base_url = self.environment["CONFLUENCE_API_URL"]

    async def listing(self, cursor):
        reply = (await self.get(cursor or f"/wiki/api/v2/spaces/{confluence.SPACE_ID}/pages?limit=250")).json()
        links = reply["_links"]
        return [links["base"] + page["_links"]["webui"] for page in reply["results"]], links.get("next")

    async def read(self, page):
        reply = await self.get(f"/wiki/api/v2/pages/{page.id}?body-format=storage")
        return reply.json()["body"]["storage"]["value"]


class Notion(Client):
    async def sign_in(self):
        self.http.headers["Authorization"] = f"Bearer {self.environment['NOTION_TOKEN']}"
        self.http.headers["Notion-Version"] = "2026-03-11"

    async def listing(self, cursor):
        reply = await self.post("/v1/search", **({"start_cursor": cursor} if cursor else {}))
        return [page["url"] for page in reply["results"] if page["id"] != self.service.root.id], reply["next_cursor"]

    async def read(self, page):
        return (await self.get(f"/v1/pages/{page.id}/markdown")).json()["markdown"]


class GoogleDrive(Client):
    async def sign_in(self):
        key, issued = json.loads(self.service.key_file.read_text()), int(time.time())
        claims = {"iss": key["client_email"], "aud": key["token_uri"], "iat": issued, "exp": issued + 3600}
        claims["scope"] = "https://www.googleapis.com/auth/drive.readonly"
        signed = b".".join(_encode(json.dumps(part).encode()) for part in ({"alg": "RS256", "typ": "JWT"}, claims))
        signature = _load(key["private_key"]).sign(signed, padding.PKCS1v15(), hashes.SHA256())
        assertion = (signed + b"." + _encode(signature)).decode()
        form = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
        token = (await self.http.post(key["token_uri"], data=form)).raise_for_status().json()["access_token"]
        self.http.headers["Authorization"] = f"Bearer {token}"

    async def listing(self, cursor):
        query = {"q": f"'{self.service.root.id}' in parents and trashed=false", "pageToken": cursor or ""}
        fields = "nextPageToken,files(webViewLink)"
        reply = (await self.get("/drive/v3/files", fields=fields, pageSize=1000, **query)).json()
        return [file["webViewLink"] for file in reply["files"]], reply.get("nextPageToken")

    async def read(self, page):
        return (await self.get(f"/drive/v3/files/{page.id}/export", mimeType="text/markdown")).text


class Zendesk(Client):
    async def sign_in(self):
        client = {name: self.environment[f"ZENDESK_{name.upper()}"] for name in ("client_id", "client_secret")}
        reply = await self.post("/oauth/tokens", grant_type="client_credentials", scope="hc:read", **client)
        self.http.headers["Authorization"] = f"Bearer {reply['access_token']}"

    async def listing(self, cursor):
        reply = (await self.get(cursor or "/api/v2/help_center/en-us/articles?page[size]=100")).json()
        return [page["html_url"] for page in reply["articles"]], reply["meta"]["has_more"] and reply["links"]["next"]

    async def read(self, page):
        return (await self.get(f"/api/v2/help_center/en-us/articles/{page.id}")).json()["article"]["body"]


class GitHub(Client):
    async def sign_in(self):
        self.http.headers["Authorization"] = f"Bearer {self.environment['GITHUB_TOKEN']}"

    async def query(self, declared, fields, **variables):
        query = f'query({declared}) {{ repository(owner: "{github.OWNER}", name: "{github.NAME}") {{ {fields} }} }}'
        reply = await self.post("/graphql", query=query, variables=variables)
        if "errors" in reply:
            raise RuntimeError(reply["errors"])
        return reply["data"]["repository"]

    async def listing(self, cursor):
        fields = (
            "discussions(first: 100, after: $after) { nodes { answer { url } } pageInfo { hasNextPage endCursor } }"
        )
        reply = (await self.query("$after: String", fields, after=cursor))["discussions"]
        page = reply["pageInfo"]
        return [node["answer"]["url"] for node in reply["nodes"]], page["hasNextPage"] and page["endCursor"]

    async def read(self, page):
        reply = await self.query("$n: Int!", "discussion(number: $n) { body answer { body } }", n=int(page.id))
        return reply["discussion"]["answer"]["body"]


CLIENTS = {
    "confluence": (confluence.Confluence, Confluence),
    "notion": (notion.Notion, Notion),
    "gdrive": (gdrive.GoogleDrive, GoogleDrive),
    "zendesk": (zendesk.Zendesk, Zendesk),
    "github": (github.GitHub, GitHub),
}


@asynccontextmanager
async def connected(name, folder, **options):
    """A signed-in client, with its running stand-in as `service`."""
    make, client_of = CLIENTS[name]
    no_certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them is slow, and loopback has no TLS
    async with (
        make(folder, **options) if name == "gdrive" else make(**options) as service,
        httpx.AsyncClient(base_url=service.origin, trust_env=False, verify=no_certificates) as http,
    ):
        client = client_of(service, http)
        await client.sign_in()
        yield client


@asynccontextmanager
async def connected_desk(name):
    """The same for a help desk."""
    async with (
        helpdesks.Jira() if name == "jira" else helpdesks.ZendeskSupport() as service,
        httpx.AsyncClient(base_url=service.origin, trust_env=False) as http,
    ):
        if name == "jira":
            http.auth = service.EMAIL, service.TOKEN
        else:
            http.headers["Authorization"] = f"Bearer {service.issue_token('zendesk-token-', ['read', 'write'])}"
        yield Client(service, http)


@functools.cache
def _load(pem):
    return serialization.load_pem_private_key(pem.encode(), None)


def _encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")
