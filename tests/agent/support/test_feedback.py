import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import UsageError
from agent.settings import Settings
from agent.storage.tables.support import ratings
from agent.support import feedback
from agent.support.feedback import Rating, moved
from bot.settings import load_settings
from tests.raters import Outcome, Scenario, simulate

DEFAULTS = Settings.model_construct()


def some_ratings(raters):
    return st.lists(st.builds(Rating, st.sampled_from(raters), st.booleans(), st.floats(0, 1)), max_size=60)


@pytest.fixture
def rated(db, answered):
    async def run(people, *, helpful, settings=DEFAULTS, **reply):
        answer = await answered(**reply)
        for person in people:
            await db.write(feedback.rate, settings, answer, person, helpful=helpful)
        return await db.read(feedback.threshold, settings)

    return run


@given(st.floats(0, 1), some_ratings("abcd"))
def test_too_few_people_never_move_it_however_much_they_rate(value, given):
    assert moved(value, given, DEFAULTS) == value


@given(st.floats(0, 1), some_ratings("abcdefghijkl"))
def test_it_moves_one_step_at_most_and_never_outwards_past_a_bound(value, given):
    after = moved(value, given, DEFAULTS)
    assert abs(after - value) <= feedback.STEP + 1e-4
    assert min(value, 0.25) <= after <= max(value, 0.75)


@pytest.mark.parametrize("start", [0.05, 0.9])
def test_a_badly_set_threshold_recovers_when_confidence_is_honest(start):
    outcomes = [Outcome(level / 20, draw < level) for level in range(21) for draw in range(20)]
    assert 0.3 <= simulate(outcomes, Scenario("", start), DEFAULTS, seed=1)[-1] <= 0.6


async def test_borderline_ratings_move_it_and_count_once(rated):
    assert await rated("abcd", helpful=False) == 0.5
    assert await rated("e", helpful=False) == 0.55
    assert await rated("f", helpful=False, confidence=0.6) == 0.55
    assert await rated("ghijklmn", helpful=True, confidence=0.6) == 0.5


async def test_sure_written_and_catalogue_answers_do_not_move_it(rated):
    assert await rated("abcdef", helpful=False, confidence=0.95) == 0.5
    assert await rated("abcdef", helpful=False, kind="known_error") == 0.5
    assert await rated("abcdef", helpful=False, mode="written") == 0.5


async def test_one_discord_user_in_many_guilds_is_one_rater(rated):
    assert await rated([f"discord:{guild}:7" for guild in range(8)], helpful=False) == 0.5


async def test_the_operator_freezes_resets_and_reconfigures_it(db, rated):
    assert await rated("abcde", helpful=True) == 0.45
    assert await db.read(feedback.threshold, load_settings(answer_threshold=0.7)) == 0.7
    await db.write(feedback.freeze, DEFAULTS, frozen=True)
    assert await rated("abcde", helpful=True) == 0.45
    await db.write(feedback.reset, DEFAULTS)
    await db.write(feedback.freeze, DEFAULTS, frozen=False)
    assert await rated("a", helpful=True) == 0.5


async def test_a_second_rating_replaces_the_first_and_keeps_its_reason(db, answered):
    answer = await answered()
    for helpful, reason in [(True, ""), (False, "Out of date"), (False, "")]:
        await db.write(feedback.rate, DEFAULTS, answer, "a", helpful=helpful, reason=reason)
    [row] = await db.read(lambda connection: connection.execute(ratings.select()).all())
    assert (row.helpful, row.reason) == (False, "Out of date")


def test_bounds_in_the_wrong_order_are_refused():
    with pytest.raises(UsageError, match="FLOOR is above"):
        load_settings(threshold_floor=0.8)
