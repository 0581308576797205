import pytest

from agent.providers.web import WebSearch
from bot.settings import load_settings

QUICK, SLOW = "https://quick.example/", "https://slow.example/"


async def read(urls, **settings):
    web = WebSearch(load_settings(**settings), "tvly-stand-in")
    try:
        return [page.text for page in await web.read(urls)]
    finally:
        await web.close()


async def test_one_slow_page_does_not_lose_the_others(tavily):
    tavily.add_page(QUICK, "Quick", "Here at once.")
    tavily.hanging.add(SLOW)
    assert await read([SLOW, QUICK], web_timeout=3) == ["Here at once."]


@pytest.mark.parametrize("seconds", [1.4, 120])
async def test_any_timeout_setting_is_brought_within_the_range_that_tavily_takes(tavily, seconds):
    tavily.add_page(QUICK, "Quick", "Here at once.")
    assert await read([QUICK], web_timeout=seconds) == ["Here at once."]
