import pytest

from agent.text.plain import escape
from bot.chat.posts import Post
from bot.platforms.discord.invite import find_application_id, invite_link
from bot.platforms.discord.rendering import content


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("__Yes__, _now_. [1]", "**Yes**, *now*. [1]"),
        ("See https://x.example/a_b_c.", "See <https://x.example/a_b_c>."),
        ("[https://a.example](https://b.example)", "https://a.example (<https://b.example>)"),
        ("1. Run\n   ```sh\n   make *all*\n   ```", "1. Run\n```sh\nmake *all*\n```"),
        ("````\n```\n````", "```\n`\u200b`\u200b`\n```"),
        ("|a|b|\n|-|-|\n|1|2|", "```\na  b\n-  -\n1  2\n```"),
        (escape("||spoiler|| [a](b) <@1>"), r"\|\|spoiler\|\| [a]\(b) \<@1>"),
    ],
)
def test_markdown_becomes_what_discord_shows_the_same(markdown, shown):
    assert content(Post(markdown)) == shown


def test_each_source_is_a_line_of_small_print():
    post = Post("Yes.", "[1] [Guide](https://x.example)\n[2] Notes")
    assert content(post) == "Yes.\n-# [1] [Guide](<https://x.example>)\n-# [2] Notes"


def test_the_invite_link_asks_for_just_the_needed_permissions():
    assert invite_link("1").endswith("client_id=1&scope=bot+applications.commands&permissions=309237763072")
    assert find_application_id("MTIzNDU2Nzg5MDEyMzQ1Njc4.x.y") == "123456789012345678"
    assert find_application_id("not a token") is None
