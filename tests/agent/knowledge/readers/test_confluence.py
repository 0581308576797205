"""Confluence's storage format keeps its meaning as Markdown."""

import pytest

from agent.knowledge.chunking.chunker import chunk
from agent.knowledge.document import Document
from agent.knowledge.readers.confluence import to_markdown

SITE = "https://acme.example/wiki"
LEAVE = '<ac:link><ri:page ri:content-title="Leave &amp; pay"/></ac:link>'
LEAVE_LINK = f"[Leave & pay]({SITE}/display/HR/Leave+%26+pay)"


def macro(name: str, body: str = "", *, code: str = "", **settings: str) -> str:
    inside = "".join(f'<ac:parameter ac:name="{key}">{value}</ac:parameter>' for key, value in settings.items())
    inside += f"<ac:rich-text-body>{body}</ac:rich-text-body>" if body else ""
    inside += f"<ac:plain-text-body><![CDATA[{code}]]></ac:plain-text-body>" if code else ""
    return f'<ac:structured-macro ac:name="{name}" ac:macro-id="7f3a">{inside}</ac:structured-macro>'


def node(kind: str, inside: str, **settings: str) -> str:
    given = "".join(
        f'<ac:adf-attribute key="{k.replace("_", "-")}">{v}</ac:adf-attribute>' for k, v in settings.items()
    )
    return f'<ac:adf-node type="{kind}">{given}{inside}</ac:adf-node>'


def content(inside: str) -> str:
    return f"<ac:adf-content>{inside}</ac:adf-content>"


def extension(inside: str, fallback: str) -> str:
    return f"<ac:adf-extension>{inside}<ac:adf-fallback>{fallback}</ac:adf-fallback></ac:adf-extension>"


def task(status: str, body: str) -> str:
    parts = f"<ac:task-status>{status}</ac:task-status>\n<ac:task-body>{body}</ac:task-body>"
    return f"<ac:task>\n<ac:task-id>11</ac:task-id>\n{parts}</ac:task>"


CASES = {
    "warning": (macro("warning", "<p>No undo.</p><p>Ask.</p>", icon="false"), "> **Warning:** No undo.\n>\n> Ask."),
    "the editor's warning": (macro("note", "<p>Slow.</p>", title="Disks"), "> **⚠️ Note: Disks** Slow."),
    "panel": (macro("panel", "<p>Hot.</p>", panelIconText="🔥", bgColor="#FFF"), "> 🔥 Hot."),
    "expand": (macro("expand", "<p>Yes.</p>", title="Is it free?"), "**Is it free?**\n\nYes."),
    "tabs": (
        macro("deck", macro("card", "<p>brew</p>", label="macOS") + macro("ui-tab", "<p>apt</p>", title="Linux")),
        "**macOS**\n\nbrew\n\n**Linux**\n\napt",
    ),
    "status": (f"<p>It is{macro('status', title='DONE', colour='Green')}.</p>", "It is **DONE**."),
    "code": (
        macro("code", code="if a < b && c[d[0]]]]><![CDATA[> 1:\n    <p>&amp;", language="py", theme="Midnight"),
        "```py\nif a < b && c[d[0]]> 1:\n    <p>&amp;\n```",
    ),
    "html": (macro("html", code="<script>track()</script><p>Call <b>us</b></p>"), "Call **us**"),
    "tasks": (
        f"<ac:task-list>{task('incomplete', 'Ship')}{task('complete', 'Test')}</ac:task-list>",
        "- ☐ Ship\n- ☑ Test",
    ),
    "table": (
        "<table><tr><th>Plan</th><th>SSO</th><th>From</th><th>Owner</th></tr><tr><td><p>Pro</p></td><td><ac:emoticon "
        'ac:name="cross"/></td><td><time datetime="2026-05-01"/></td><td><ac:link><ri:user ri:account-id="5b10"/>'
        "</ac:link></td></tr></table>",
        "| Plan | SSO | From | Owner |\n| --- | --- | --- | --- |\n| Pro | ✗ | 2026-05-01 | (a user) |",
    ),
    "emoji": ('<p><ac:emoticon ac:name="blue-star" ac:emoji-fallback="✅"/> Paid</p>', "✅ Paid"),
    "layout": ("<ac:layout-cell>Left</ac:layout-cell><ac:layout-cell>Right</ac:layout-cell>", "Left\n\nRight"),
    "link": (f"<p>See {LEAVE}.</p>", f"See {LEAVE_LINK}."),
    "include": (macro("excerpt-include", page=LEAVE, nopanel="true"), f"(Included here: {LEAVE_LINK})"),
    "issue": (f"<p>See {macro('jira', key='OPS-7', serverId='144')}</p>", "See OPS-7"),
    "unknown": (macro("fancy-box", "<p>Kept.</p>", width="300"), "Kept."),
    "no words": (f"{macro('toc', maxLevel='3')} {macro('children')} <ac:placeholder>Type</ac:placeholder>A", "A"),
    "adf panel": (
        extension(node("panel", content("<p>Once.</p>"), panel_type="note", local_id="9"), "<p>Once.</p>"),
        "> **Note:** Once.",
    ),
    "adf decisions": (
        extension(node("decision-list", node("decision-item", content("Go"), state="DECIDED")), "<p>Go</p>"),
        "> **Decision:** Go",
    ),
    "adf fallback": (extension(node("extension", "", extension_key="chart"), "<p>A chart.</p>"), "A chart."),
}


@pytest.mark.parametrize("case", CASES)
def test_meaning_is_kept(case: str) -> None:
    storage, expected = CASES[case]
    assert to_markdown(storage, site=SITE, space="HR") == expected


@pytest.mark.parametrize(
    "hidden",
    [
        macro("show-if", f"<p>Salaries</p>{macro('info', '<p>Salaries</p>')}"),
        macro("hide-if", "<table><tr><td>Salaries</td></tr></table>", special="@anonymous"),
        macro("any-app", "<p>Salaries</p>", groups="board"),
        macro("any-app", "<p>Salaries</p>", users='<ri:user ri:account-id="5b10"/>'),
        extension(node("bodied-extension", content("<p>Salaries</p>"), extension_key="a/show-if"), "<p>Salaries</p>"),
    ],
)
def test_what_only_some_may_see_is_left_out(hidden: str) -> None:
    assert to_markdown(f"<p>Before{hidden}</p><p>After</p>") == "Before\n\nAfter"


def test_a_link_needs_a_site_for_its_address() -> None:
    assert to_markdown(LEAVE) == "Leave & pay"


def test_citations_open_at_their_heading() -> None:
    text = to_markdown("<h2>Set <em>up</em> SSO?</h2><p>First.</p><h2>Set up SSO?</h2><p>Second.</p>")
    passages = chunk(Document("1", "Guide", text, "converted", SITE))
    assert [one.url for one in passages] == [f"{SITE}#Set-up-SSO%3F", f"{SITE}#Set-up-SSO%3F.1"]
