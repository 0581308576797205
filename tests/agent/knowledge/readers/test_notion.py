"""The Markdown of Notion's API keeps its meaning as CommonMark."""

from urllib.parse import quote

import pytest

from agent.knowledge.readers.notion import children, files, to_markdown

ONE, TWO = "1a" * 16, "2b" * 16
SIGNED = "https://files.example/9/Price%20list.pdf?X-Amz-Credential=AKIA&X-Amz-Signature=f00"

CASES = {
    "lines are blocks": ('One {color="red"}\n<empty-block/>\nTwo\n\tChild\n---', "One\n\nTwo\n\nChild\n\n---"),
    "escapes": (r"\$5 \<host\> a\*b \{x\} &amp;", r"$5 \<host\> a\*b {x} \&amp;"),
    "styled spaces": ("**Note: **it is ~~5 ~~6, `a**b**`", "**Note:** it is ~~5~~ 6, `a**b**`"),
    "callout": (
        '<callout icon="⚠️" color="red_bg">\n\tNo undo.\n\t- Back up\n</callout>\nAfter',
        "> ⚠️ No undo.\n>\n> - Back up\n\nAfter",
    ),
    "drawn icon": ('<callout icon="/icons/warning_red.svg">\n\tHot.\n</callout>', "> (warning) Hot."),
    "toggle": ("<details>\n<summary>Is it *free*?</summary>\n\tYes.\n</details>", "**Is it free?**\n\nYes."),
    "toggle heading": ('## Refunds {toggle="true"}\n\tIn 30 days.\nOther', "## Refunds\n\nIn 30 days.\n\n##\n\nOther"),
    "tabs": (
        '<tabs>\n\t<tab icon="🍎">\n\t\tmacOS\n\t\tbrew\n\t</tab>\n\t<tab>\n\t\tLinux\n\t\tapt\n\t</tab>\n</tabs>',
        "**macOS**\n\nbrew\n\n**Linux**\n\napt",
    ),
    "columns": ("<columns>\n\t<column>\n\t\t### Left\n\t\tText\n\t</column>\n</columns>", "### Left\n\nText"),
    "synced": ('<synced_block_reference url="https://n.example">\n\tShared\n</synced_block_reference>', "Shared"),
    "table": (
        '<table header-row="true">\n<colgroup>\n<col width="9">\n</colgroup>\n<tr>\n<td>Plan</td>\n<td>Price</td>\n'
        "</tr>\n<tr>\n<td>**Pro**</td>\n<td>5 \\| 6<br>net</td>\n</tr>\n</table>\nAfter",
        "| Plan | Price |\n| --- | --- |\n| **Pro** | 5 \\| 6 net |\n\nAfter",
    ),
    "fields": (
        '<table header-column="true">\n<tr><td>Port</td><td>80</td></tr>\n<tr><td>Host</td><td>a</td></tr>\n</table>',
        "- Port: 80\n- Host: a",
    ),
    "lists": ("1. One\n\t- a\n\t\t- b\n\t- c\n2. Two", "1. One\n   - a\n     - b\n   - c\n2. Two"),
    "to-dos": ("- [x] Test\n- [ ] Ship", "- ☑ Test\n- ☐ Ship"),
    "code": (
        '1. Run\n\t```make\n\tall:\n\t\techo \\* <b> {color="red"}\n\t```\n2. Wait',
        '1. Run\n\n   ```make\n   all:\n   \techo \\* <b> {color="red"}\n   ```\n2. Wait',
    ),
    "code at the margin": ("Run\n\t```make\nall:\n\techo\n\t```\nAfter", "Run\n\n```make\nall:\n\techo\n```\n\nAfter"),
    "equations": ("So $`a*b*c`$\n$$\n\\frac{1}{2}\n$$", "So `a*b*c`\n\n```latex\n\\frac{1}{2}\n```"),
    "dates": (
        '<mention-date start="2026-09-23" startTime="14:30" end="2026-09-25" timeZone="Asia/Seoul"/> at most',
        "2026-09-23 14:30 to 2026-09-25 Asia/Seoul at most",
    ),
    "mentions": (
        f'Ask <mention-user url="user://{TWO}"/>, see <mention-page url="https://n.example/{ONE}">Plans</mention-page>',
        f"Ask (a user), see [Plans](https://n.example/{ONE})",
    ),
    "pipe table": ("| A | B |\n|---|:-:|\n| x \\| y | **z** |", "| A | B |\n| --- | --- |\n| x \\| y | **z** |"),
    "not escaped": ("2 * 3 * 4 on <hostname>", r"2 \* 3 \* 4 on \<hostname\>"),
    "meeting": ("<meeting-notes>\n\t<summary>\n\t\t- One\n\t\t- Two\n\t</summary>\n</meeting-notes>", "- One\n- Two"),
    "odd picture": ("![Step [1](https://files.example/a (1).png?X-Amz-Signature=f00)", r"(Step \[1)"),
    "own link": (f"[Plans](/{ONE})", f"[Plans](https://www.notion.so/{ONE})"),
    "signed": (
        f'![The login form]({SIGNED})\n<pdf src="{SIGNED}">2026</pdf>\n[Get it]({SIGNED})\n![](file://%7B%7D)',
        "(The login form)\n\nPrice list.pdf: 2026\n\nGet it",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_meaning_is_kept(case: str) -> None:
    text, expected = CASES[case]
    assert to_markdown(text) == expected


def test_children_are_not_mentions_or_examples() -> None:
    other = f'<page url="https://n.example/{"3c" * 16}">Other</page>'
    text = (
        f'<details>\n<summary>More</summary>\n\t<page url="https://n.example/p/Cafe-{ONE}?pvs=4">Cafe</page>\n</details>\n'
        f'<database url="https://n.example/{TWO}" data-source-url="collection://{"4d" * 16}">Plans</database>\n'
        f"{other.replace('page', 'mention-page')}\n`{other}`\n\t```\n\t{other}\n\t```\n\\{other}"
    )
    assert children(text) == [("page", ONE), ("database", TWO)]


def test_files_have_their_names() -> None:
    stored = "file://" + quote('{"source":"attachment:e686:notes.txt","permissionRecord":{"id":"3340"}}', safe="")
    text = f'<pdf src="{SIGNED}">Caption</pdf>\n<file src="{stored}"></file>\n<video src="{SIGNED}"></video>'
    assert files(text) == [("Price list.pdf", SIGNED), ("notes.txt", stored)]
