"""The controls that the stand-ins of knowledge services share, tried with clients of a few lines."""

import asyncio

import httpx
import pytest

from tests.standins.clients import CLIENTS, connected


@pytest.fixture(params=CLIENTS)
async def client(request, tmp_path):
    async with connected(request.param, tmp_path) as client:
        client.service.page_size = 2
        client.added = [client.service.add(f"Page {n}", f"Text {n}") for n in range(5)]
        yield client


async def test_a_listing_in_pages_follows_edits_and_deletions(client):
    service, (edited, deleted, *rest) = client.service, client.added
    service.edit(edited, "New text")
    service.delete(deleted)
    assert await client.links() == {page.url for page in (edited, *rest)}
    assert bool(service.bodies) == service.lists_bodies
    service.bodies.clear()
    assert "New text" in await client.read(edited)
    assert service.bodies == [edited.id]


@pytest.mark.parametrize(
    "fault",
    [
        lambda service: setattr(service, "down", True),
        lambda service: setattr(service, "repeat_cursor", True),
        lambda service: service.fail_listing_after(1),
        lambda service: service.throttle(1),
        lambda service: service.revoke(),
        lambda service: service.drop_scope(),
    ],
    ids=["down", "repeat", "mid-listing", "throttle", "revoke", "scope"],
)
async def test_a_fault_spoils_the_listing_until_recovery(client, fault):
    fault(client.service)
    with pytest.raises((httpx.HTTPStatusError, RuntimeError)):
        await client.links()
    client.service.recover()
    await client.sign_in()
    assert len(await client.links()) == 5


async def test_a_held_request_waits_for_its_release(client):
    hold = client.service.hold(lambda request: request.kind == "body")
    reading = asyncio.create_task(client.read(client.added[0]))
    assert (await hold).status is None
    assert not client.service.bodies
    hold.release()
    assert "Text 0" in await reading


async def test_a_download_from_confluence_goes_by_rest_to_another_host(tmp_path):
    async with connected("confluence", tmp_path, scoped=True) as client:
        service, page = client.service, client.service.add("Refunds")
        file = service.attach(page, "terms.txt", b"Terms")
        [listed] = (await client.get(f"/wiki/api/v2/pages/{page.id}/attachments")).json()["results"]
        assert (await client.http.get(f"/wiki{listed['downloadLink']}")).status_code == 401
        assert (await client.http.get(f"{service.origin}/wiki/api/v2/spaces")).status_code == 401
        path = f"/wiki/rest/api/content/{page.id}/child/attachment/{file.id}/download"
        assert (await client.http.get(path, follow_redirects=True)).content == b"Terms"
        assert ["Authorization" in headers for headers in service.files.headers] == [False]


async def test_notion_caps_a_query_and_lets_search_lag(tmp_path):
    async with connected("notion", tmp_path) as client:
        service, database = client.service, client.service.add_database("Plans")
        rows = [service.add(f"Plan {n}", parent=database) for n in range(3)]
        service.row_cap = 2
        path = f"/v1/data_sources/{database.children[0].id}/query"
        sorts = [{"timestamp": "created_time", "direction": "ascending"}]
        first = await client.post(path, sorts=sorts)
        assert (first["has_more"], first["request_status"]["type"]) == (False, "incomplete")
        window = {"timestamp": "created_time", "created_time": {"on_or_after": first["results"][-1]["created_time"]}}
        second = await client.post(path, sorts=sorts, filter=window)
        assert [row["id"] for row in second["results"]] == [row.id for row in rows[1:]]
        before = await client.links()
        service.lag_search()
        service.add("New")
        service.restrict(rows[0])
        assert await client.links() == before


async def test_drive_tells_who_reads_only_when_asked_and_allowed(tmp_path):
    async with connected("gdrive", tmp_path) as client:
        service, folder = client.service, client.service.add_folder("Private")
        page = service.add("Pay", parent=folder)
        service.restrict(folder)

        async def domain(file):
            reply = await client.get(f"/drive/v3/files/{file.id}/permissions", fields="permissions(type,view)")
            return [grant for grant in reply.json()["permissions"] if grant["type"] == "domain"]

        assert await domain(service.root) == [{"type": "domain"}]
        assert await domain(folder) == [{"type": "domain", "view": "metadata"}]
        assert await domain(page) == []
        service.role = "reader"
        assert (await client.http.get(f"/drive/v3/files/{page.id}/permissions")).status_code == 403
        service.expire_tokens()
        assert (await client.http.get("/drive/v3/files")).status_code == 401


async def test_zendesk_shows_drafts_and_segments_to_a_token_alone(tmp_path):
    async with connected("zendesk", tmp_path) as client:
        service = client.service
        public, draft, staff = service.add("A", None), service.add("B", draft=True), service.add("C", segments=(1, 2))
        assert await client.links() == {public.url, draft.url, staff.url}
        del client.http.headers["Authorization"]
        assert await client.links() == {public.url}
        assert await client.read(public) is None


async def test_github_gives_partial_data_beside_an_error(tmp_path):
    async with connected("github", tmp_path) as client:
        client.service.add("Lost", "Never sent.", broken=True)
        client.service.add("Why?", "Because.")
        query = '{ repository(owner: "example", name: "handbook") { discussions(first: 9) { nodes { title } } } }'
        reply = await client.post("/graphql", query=query)
        assert reply["data"]["repository"]["discussions"]["nodes"] == [{"title": "Why?"}, None]
        assert [error["type"] for error in reply["errors"]] == ["INTERNAL"]
