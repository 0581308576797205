from tests.drill import scenarios
from tests.drill.stage import open_stage
from tests.drill.tally import Question, Tally, tally_thread


async def test_nothing_is_lost_or_doubled_when_the_real_command_is_killed_in_mid_work():
    async with open_stage(seed=1, on_postgres=False) as stage:
        await scenarios.kills(stage, threads=6, each=3, times=1)
        assert await stage.tally() == Tally(asked=18, escalations=2, tickets=2, cards=2)


async def test_the_drill_fails_with_the_duplicate_check_taken_out():
    async with open_stage(seed=1, on_postgres=False, duplicate_check=False) as stage:
        await scenarios.kills(stage, threads=3, each=2, times=0)
        tally = await stage.tally()
    assert tally.doubled
    assert not tally.clean


def test_the_tally_sees_each_kind_of_fault():
    questions = [Question(f"{mark}?", mark) for mark in "ABC"]
    assert tally_thread(questions, ["A", "B", "C"]).clean
    assert tally_thread(questions, ["B", "A", "A", "x"]) == Tally(asked=3, lost=1, doubled=1, out_of_order=1, stray=1)
