import pytest

from agent.core.request import ConversationRef
from agent.knowledge.access import own_collection, personal_collection, readable, readers_of, thread_collection
from bot.settings import load_settings

CONFIG = {
    "channels": {"HR": {"collections": ["people"]}, "NONE": {"collections": []}, "LISTENS": {"listen": True}},
    "collections": {"site": {"public": True}, "people": {}},
}


@pytest.mark.parametrize(
    ("channel", "internal", "expected"),
    [
        ("C1", True, {"default"}),
        ("LISTENS", True, {"default"}),
        ("C1", False, {"site"}),
        ("LISTENS", False, {"site"}),
        ("HR", True, {"people"}),
        ("HR", False, {"people"}),
        ("NONE", True, set()),
    ],
)
def test_a_channel_reads_what_it_is_granted_else_default_or_only_what_is_public(channel, internal, expected):
    place = ConversationRef("slack", "T1", channel, "1.0")
    own = {own_collection(place), thread_collection(place)}
    assert readable(load_settings(**CONFIG), place, internal=internal) == expected | own


def test_private_staff_answers_stay_with_their_channel_thread_or_person():
    settings, here = load_settings(), ConversationRef("discord", "G1", "C1", "T1")
    elsewhere = readable(settings, ConversationRef("discord", "G1", "C2", "T2"), internal=True, asker="discord:G1:U2")
    assert not {own_collection(here), thread_collection(here), personal_collection("discord:G1:U1")} & elsewhere
    assert personal_collection("discord:G1:U1") in readable(settings, here, internal=True, asker="discord::U1")


def test_staff_are_told_in_words_who_reads_a_collection():
    place = ConversationRef("slack", "T1", "C1", "170.5")
    names = [own_collection(place), thread_collection(place), personal_collection("slack:T1:U1"), "sales"]
    assert [readers_of(name) for name in (*names, own_collection(ConversationRef("terminal", "", "", "a")))] == [
        *("the channel C1", "the thread 170.5", "the person U1", "the collection sales", "the terminal")
    ]
