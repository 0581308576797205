import pytest

REFERENCE = "# Reference\n\n## Flags\n\n### --no-banner\n\nDisable it.\n\n### --quiet\n\nSay less.\n"
INTRODUCTION = "You can skip a test that cannot run, so that the test suite stays green. " * 12
GUIDE = f"""# Skipping tests

{INTRODUCTION}

## With a marker

To skip a test, mark the test with `skip`:

```python
@mark.skip
def test_it(): ...
```
"""


@pytest.fixture
async def agent(start_agent):
    agent = await start_agent()
    await agent.write(reference=REFERENCE, guide=GUIDE)
    return agent


async def test_a_flag_is_answered_from_its_own_terse_entry_and_an_unknown_one_is_not(agent):
    reply = await agent.ask("What does --no-banner do?")
    assert (reply.level, [citation.quote for citation in reply.citations]) == (1, ["Disable it."])
    assert (await agent.ask("What does --no-footer do?", "other")).kind == "escalation"


async def test_a_how_to_question_gets_the_example_and_not_only_the_introduction(agent):
    assert "@mark.skip" in (await agent.ask("How do I skip a test?")).text


async def test_asking_what_an_error_means_is_no_incident(agent):
    assert (await agent.ask("What does error ERR-AUTH-014 mean?")).level == 1
    assert (await agent.ask("Hi, what does error ERR-AUTH-014 mean in Ledgerly?", "another")).level == 1


async def test_a_question_is_tried_again_without_its_preamble(agent):
    assert "DATEV and Xero" in (await agent.ask("Do you support DATEV?")).text
    assert (await agent.ask("Do you support QuickBooks?", "other")).kind == "escalation"
