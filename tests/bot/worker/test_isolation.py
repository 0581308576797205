import asyncio

import pytest

from bot.worker import isolation
from bot.worker.isolation import Isolation


async def companions(starts):
    """For each turn, those that were running at any moment of its own run."""
    apart, running, met = Isolation(), set(), [set() for _ in starts]

    async def run(number):
        async with apart.turn(starts[number]):
            running.add(number)
            for each in running:
                met[each] |= running - {each}
            for _ in range(5):
                await asyncio.sleep(0)  # gives way to the others
            running.remove(number)

    await asyncio.gather(*map(run, range(len(starts))))
    return met


@pytest.mark.parametrize(
    ("starts", "met"),
    [
        ([0, 1], [{1}, {0}]),
        ([0, 2, 2], [{1}, {0}, set()]),
        ([0, 3, 0, 0], [set(), set(), {3}, {2}]),
        ([4, 3], [set(), set()]),
    ],
)
async def test_the_more_often_a_turn_died_the_fewer_run_beside_it(starts, met):
    assert await companions(starts) == met


@pytest.mark.parametrize("endless", [0, 2, 3])
async def test_a_suspect_waits_only_so_long_for_a_long_turn_and_is_then_not_apart(monkeypatch, endless):
    monkeypatch.setattr(isolation, "WAIT_SECONDS", 0.01)
    apart = Isolation()
    async with apart.turn(endless) as first, apart.turn(3) as second:
        assert (first, second) == (True, False)
