import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.core.retry import Backoff, Transient, retry_after


def scripted(*outcomes):
    left = list(outcomes)

    async def work():
        if isinstance(outcome := left.pop(0), BaseException):
            raise outcome
        return outcome

    return lambda: work()


async def test_delays_double_up_to_the_longest(waits):
    assert await Backoff(1, 5).retry(scripted(*[Transient("busy")] * 5, "done")) == "done"
    assert all(0.8 * full <= wait <= full for wait, full in zip(waits, [1, 2, 4, 5, 5], strict=True))


async def test_the_last_error_is_raised_when_the_tries_are_spent(waits):
    with pytest.raises(Transient, match="second"):
        await Backoff(1, 5, tries=2).retry(scripted(Transient("first"), Transient("second"), "done"))
    assert len(waits) == 1


async def test_a_server_is_given_the_time_that_it_asks_for_or_is_not_asked_again(waits):
    with pytest.raises(Transient, match="an hour"):
        await Backoff(1, 5).retry(scripted(Transient("soon", 5), Transient("an hour", 3600), "done"))
    assert waits == [5]


@pytest.mark.parametrize("error", [KeyError(), asyncio.CancelledError()])
async def test_other_errors_and_cancellation_pass_through(waits, error):
    with pytest.raises(type(error)):
        await Backoff(1, 5).retry(scripted(OSError(), error, "done"), on=OSError)
    with pytest.raises(type(error)):
        await Backoff(1, 5).poll(scripted(error, "done"), until=bool)
    assert len(waits) == 1


async def test_polling_gives_the_first_result_that_will_do_or_the_last_in_time(waits):
    assert await Backoff(1, 5).poll(scripted(0, 0, 7, 8), until=bool) == 7
    assert await Backoff(100, 100).poll(scripted(0, 7), until=bool, within=10) == 0
    assert len(waits) == 2


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**9))
def test_no_run_of_failures_overflows_the_delay(failures):
    assert 0.2 <= Backoff(0.25, 30).delay(failures) <= 30


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("0.5", 0.5), ("", None), ("-1", None), ("inf", None), ("nan", None), ("Fri, 31 Dec 1999", None)],
)
def test_only_a_number_of_seconds_is_taken_from_the_header(header, seconds):
    assert retry_after({"Retry-After": header}) == seconds
