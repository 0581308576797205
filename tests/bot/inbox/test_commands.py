import pytest

from agent.core.request import ConversationRef
from bot.chat.events import Command, Person
from bot.chat.posts import Post
from bot.inbox.commands import ParsedCommand, parse_command, parse_message


def read(name, text):
    return parse_command(
        Command(name, ConversationRef("slack", "T", "C"), "1", Person("slack", "T", "U"), text, 0, "url"), "en"
    )


@pytest.mark.parametrize(
    "text", ["--effort deep tax law", "tax law --effort=DEEP", "—effort deep tax law", r"\--effort deep tax law"]
)
def test_the_effort_may_stand_anywhere_and_survives_phones_and_markdown(text):
    incoming = read("research", text)
    assert (incoming.text, incoming.envelope.options, incoming.long) == ("tax law", (("effort", "deep"),), True)


def test_a_persona_takes_its_own_options():
    incoming = read("footnote", "persona a nurse --mode shop --language ko")
    assert (incoming.text, incoming.envelope.workflow) == ("a nurse", "persona")
    assert incoming.envelope.options == (("mode", "shop"), ("language", "ko"))


def test_a_question_about_an_option_keeps_it():
    assert parse_message("What does --effort deep do?") == ParsedCommand("What does --effort deep do?")


@pytest.mark.parametrize(
    ("name", "text"),
    [("ask", " "), ("research", "--effort deep"), ("research", "tax --effort"), ("footnote", "persona")],
)
def test_an_incomplete_command_gets_its_usage(name, text):
    usage = read(name, text)
    assert isinstance(usage, Post)
    assert f"/{name}" in usage.text
