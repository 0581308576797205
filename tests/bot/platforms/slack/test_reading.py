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


def read(channel="C1", shared=False, **post):
    return read_message(BotUser("T1", None, "UBOT", "B1", ""), channel, {"ts": "1.1", **post}, shared=shared)


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


def rich(*elements, kind="rich_text_section"):
    return {"type": "rich_text", "elements": [{"type": kind, "elements": list(elements)}]}


SECTION = {"type": "section", "text": mrkdwn("Disk full"), "accessory": {"type": "button", "text": mrkdwn("Mute")}}
TABLE = {"type": "table", "rows": [[{"type": "raw_text", "text": "Code"}, rich({"type": "text", "text": "E42"})]]}
LINK = {"type": "link", "url": "https://a.example", "text": "log"}


@pytest.mark.parametrize(
    ("post", "text"),
    [
        ({"subtype": "bot_message", "workflow_id": "Wf1", "text": "How do I log in?"}, "How do I log in?"),
        ({"user": "U9", "text": "New alert", "blocks": [SECTION, {"type": "divider"}]}, "Disk full"),
        ({"blocks": [{"type": "section", "fields": [mrkdwn("a"), mrkdwn("b")]}, TABLE]}, "a\nb\nCode | E42"),
        ({"blocks": [{"type": "context", "elements": [mrkdwn("a")]}, {"type": "markdown", "text": "b"}]}, "a\nb"),
        ({"text": "Hi", "blocks": [{"type": "actions", "elements": [SECTION["accessory"]]}]}, "Hi"),
        ({"blocks": [rich({"type": "text", "text": "1 < 2 "}, LINK)]}, "1 < 2 [log](https://a.example)"),
        ({"blocks": [rich({"type": "text", "text": "a()"}, kind="rich_text_preformatted")]}, "```\na()\n```"),
        ({"attachments": [{"pretext": "a", "title": "b", "text": "c", "fallback": "d"}]}, "a\nb\nc"),
        ({"attachments": [{"fields": [{"title": "Host", "value": "db"}]}, {"fallback": "d"}]}, "Host: db\nd"),
        ({"attachments": [{"color": "f00", "blocks": [SECTION]}]}, "Disk full"),
    ],
)
def test_an_apps_post_is_read_as_it_is_shown(post, text):
    message = read(bot_id="B9", **post)
    assert (message.text, message.by_app) == (text, True)


def test_a_forwarded_message_is_a_quote_and_a_pasted_table_is_text_and_a_preview_is_neither():
    attachments = [
        {"is_share": True, "author_id": "U2", "text": "It fails\nagain", "files": [{"id": "F1", "name": "a.log"}]},
        {"is_msg_unfurl": True, "text": "New alert", "message_blocks": [{"message": {"blocks": [SECTION]}}]},
        {"from_url": "https://a.example", "text": "A preview"},
        {"blocks": [TABLE]},
    ]
    message = read(user="U1", text="Why?", attachments=attachments)
    assert message.text == "Why?\nCode | E42"
    assert [(quote.author.id, quote.text, len(quote.files)) for quote in message.quotes] == [
        ("U2", "It fails\nagain", 1),
        ("U1", "Disk full", 0),
    ]


@pytest.mark.parametrize(
    ("channel", "shared", "copy", "is_read"),
    [
        ("C1", False, {"private_channel_prompt": True}, False),
        ("C1", False, {"private_channel_prompt": True, "is_share": True}, False),
        ("C1", False, {"channel_id": "D2"}, False),
        ("C1", True, {}, False),
        (
            "C1",
            False,
            {"is_share": True, "text": "See", "attachments": [{"is_msg_unfurl": True, "text": "Bob"}]},
            False,
        ),
        ("C1", True, {"is_share": True}, True),
        ("C1", False, {}, True),
        ("C2", True, {"private_channel_prompt": True}, True),
        ("D1", False, {"private_channel_prompt": True}, True),
    ],
)
def test_a_linked_message_is_not_read_where_some_may_not_see_it(channel, shared, copy, is_read):
    linked = {"is_msg_unfurl": True, "channel_id": "C2", "text": "We let Bob go"} | copy
    quotes = read(channel, shared, user="U1", text="Why?", attachments=[linked]).quotes
    assert any("Bob" in quote.text for quote in quotes) is is_read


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
