import pytest

from bot.platforms.slack.api import BotUser
from bot.platforms.slack.events import read_message, read_privacy
from bot.platforms.slack.markup import to_markdown


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("<@UBOT>: how?", "how?"),
        ("Hey <@UBOT|footnote> ask <@U2> in <#C1|billing>", "Hey ask @U2 in #billing"),
        ("<!here> <!subteam^S1|@oncall> <!date^1^{date}|1 May>", "@here @oncall 1 May"),
        ("<https://a.example/?a=1&amp;b=2> <http://setup.py|setup.py>", "https://a.example/?a=1&b=2 setup.py"),
        (
            "<https://a.example|the guide> <mailto:a@b.example|a@b.example>",
            "[the guide](https://a.example) a@b.example",
        ),
        ("&lt;@UBOT&gt; &amp;lt;", "<@UBOT> &lt;"),
        (
            "I ran ```curl <http://a.example|a.example>\n  -v``` and `a &lt; b`",
            "I ran\n```\ncurl a.example\n  -v\n```\nand `a < b`",
        ),
        ("```one``````two```", "```\none\n```\n```\ntwo\n```"),
    ],
)
def test_slacks_markup_becomes_markdown(written, read):
    assert to_markdown(written, "UBOT") == read


def test_a_forwarded_message_is_quoted_and_a_preview_is_not():
    attachments = [{"is_share": True, "text": "It fails\nagain"}, {"text": "A preview"}]
    post = {"user": "U1", "ts": "1.1", "text": "Why?", "attachments": attachments}
    message = read_message(BotUser("T1", None, "UBOT", "B1", ""), "C1", post)
    assert message.text == "Why?\n\n> It fails\n> again"


@pytest.mark.parametrize(
    ("typed", "question", "private"),
    [
        ("--private keys expire when?", "keys expire when?", True),
        ("—private my salary", "my salary", True),
        ("my salary --private", "my salary", True),
        ("Private: my salary", "my salary", True),
        ("private how do I resign?", "how do I resign?", True),
        ("private", "", True),
        ("private keys: where are they kept?", "private keys: where are they kept?", True),
        ("private-link setup?", "private-link setup?", False),
        ("Is my channel private", "Is my channel private", False),
        ("What does --private do?", "What does --private do?", False),
    ],
)
def test_privacy_is_read_without_swallowing_a_word_of_the_question(typed, question, private):
    assert read_privacy(typed) == (question, private)
