import asyncio

from bot.inbox import backpressure


async def test_turns_stand_back_while_an_event_is_stored_and_then_begin_in_order(monkeypatch):
    monkeypatch.setattr(backpressure, "LONGEST_WAIT_SECONDS", 3600)
    pressure, begun = backpressure.Backpressure(), []

    async def turn(number):
        await pressure.wait_to_begin()
        begun.append(number)

    with pressure.arrival():
        turns = [asyncio.create_task(turn(number)) for number in range(3)]
        await asyncio.sleep(0)
        assert not begun and pressure.holding
    await asyncio.gather(*turns)
    assert begun == [0, 1, 2] and not pressure.holding


async def test_a_turn_begins_even_if_the_burst_never_ends(monkeypatch):
    monkeypatch.setattr(backpressure, "LONGEST_WAIT_SECONDS", 0.01)
    pressure = backpressure.Backpressure()
    with pressure.arrival():
        done, _ = await asyncio.wait([asyncio.create_task(pressure.wait_to_begin())], timeout=60)
    assert done
