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
