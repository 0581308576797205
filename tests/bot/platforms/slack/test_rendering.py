import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agent.text.plain import escape
from bot.chat.posts import Button, Post
from bot.platforms.slack.dialects import mrkdwn, standard
from bot.platforms.slack.layout import plain, rich, split_post
from tests.standins import slack_rules as rules

PINGS = [
    "<!channel>",
    "<!here|here>",
    "<@U123>",
    "<!subteam^S1>",
    "@here",
    "@everyone",
    "&lt;!channel&gt;",
    "&#64;here",
]
PIECES = [*PINGS, *"<>@!*_`\\&|[]() \n", "```", "\n\n", "here", "- ", "> ", "# ", "https://a.example/", "한", "🙂"]
CODE = "if a < b && c > d:\n    print(**kwargs, __name__)  # [x](y) &amp; @channel.route\n\n<!DOCTYPE html>"


def messages(post):
    return [message for part in split_post(post) for message in (rich(part), *plain(part))]


@pytest.mark.parametrize("ping", PINGS)
@pytest.mark.parametrize(
    "frame", ["{}", "`{}`", "```\n{}\n```", "[{}](https://a.example)", "| a |\n|-|\n| {} |", "_{}_"]
)
def test_nobody_is_pinged(ping, frame):
    for text in (frame.format(ping), frame.format(escape(ping))):
        assert not any(map(rules.pinged, messages(Post(text, text))))


def test_the_stand_in_would_notice_a_ping_a_preview_and_an_oversized_message():
    assert rules.pinged({"text": "<@U1>", "blocks": [{"type": "markdown", "text": "@here"}]}) == {"U1", "here"}
    assert rules.previews({"text": "https://a.example", "unfurl_links": False})
    with pytest.raises(rules.Refusal):
        rules.check_message({"text": "x", "blocks": [{"type": "markdown", "text": "x" * 12_001}]})


@example("@[](x)channel")
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_makes_a_valid_message_that_pings_nobody(text):
    for message in messages(Post(text, text)):
        rules.check_message(message, editing=True)
        assert not rules.pinged(message)


@pytest.mark.parametrize(
    ("unit", "length"), [("word ", 24_000), ("a&b&c ", 4000), ("한글", 9000), ("🙂", 5000), ("x", 13_000)]
)
def test_a_long_post_keeps_every_limit_and_every_word(unit, length):
    text = unit * (length // len(unit))
    footer = "\n".join(f"[{n}] [Guide › Part {n}](https://docs.example.com/part/{n})" for n in range(60))
    parts = split_post(Post(text, footer, (Button("sources", "Sources " * 20),)))
    for part in parts:
        for message in (rich(part), *plain(part)):
            rules.check_message(message, editing=True)
    assert "".join("".join(part.text for part in parts).split()) == "".join(text.split())
    assert sum(rules.shown_text(rich(part)).count("Guide") for part in parts) == 60
    assert [bool(part.buttons) for part in parts] == [False] * (len(parts) - 1) + [True]


def test_code_is_intact_in_both_dialects():
    part = Post(f"Run **this**:\n\n```python\n{CODE}\n```")
    assert f"```python\n{CODE}\n```" in rich(part)["blocks"][0]["text"]
    assert f"```\n{CODE}\n```" in rules.shown_text(plain(part)[0])


def test_links_tables_and_headings_become_mrkdwn():
    markdown = (
        "# Plans\n\n**Pro** has [*limits*](https://a.example/x_(y)?a=1&b=2).\n\n| Plan | Seats |\n|-|-|\n| Pro | 50 |"
    )
    assert mrkdwn(markdown) == (
        "*Plans*\n\n*Pro* has <https://a.example/x_(y)?a=1&amp;b=2|_limits_>.\n\n"
        "```\nPlan  Seats\n----  -----\nPro   50\n```"
    )


@pytest.mark.parametrize(
    "text", ["Open Payroll > Periods. [1][2]", "Write to ana@example.com or install @angular/core.", "1. One\n2. Two"]
)
def test_ordinary_text_is_sent_as_written(text):
    assert standard(text) == text


def test_an_answer_with_its_sources_and_buttons_is_one_message():
    [part] = split_post(Post("Yes. [1]", "[1] [Guide](https://a.example)", (Button("sources", "Sources"),)))
    assert [block["type"] for block in rich(part)["blocks"]] == ["markdown", "context", "actions"]
    assert rich(part)["text"] == "Yes. [1]\n[1] <https://a.example|Guide>"
