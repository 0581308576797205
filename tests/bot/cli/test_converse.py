import json
import re
import subprocess
import sys
from pathlib import Path

from tests.asking import HANDBOOK


async def test_a_thread_continues_across_processes_and_can_be_traced(each_database, start_agent, footnote):
    await start_agent()
    answer = json.loads((await footnote("ask", "Can I reopen a closed period?", "--thread", "a", "--json")).out)
    assert answer.keys() >= {"kind", "level", "text", "citations", "ticket", "steps", "model_calls", "ms"}
    assert (
        answer["citations"][0].items() >= {"n": 1, "source": "handbook", "collection": "default", "url": None}.items()
    )
    receipt = await footnote("chat", "--thread", "a", stdin="\nwhere did you get that?\n")
    assert "> A closed period can be reopened for 30 days." in receipt.out
    trace = (await footnote("trace", "a")).out
    assert "route question -> answer" in trace
    assert "payroll.md › Reopening a period" in trace
    assert "route sources -> sources" in trace


async def test_a_batch_keeps_its_threads_in_order_and_its_other_rows_apart(start_agent, footnote):
    await start_agent(HANDBOOK)
    earlier = [{"role": "user", "text": "How do I install the desktop agent on macOS?"}]
    rows = [
        {"id": 1, "question": "What is the mileage rate?", "thread": "a", "label": "ignored"},
        {"id": "2", "question": "source?"},
        {"id": "3", "question": "source?", "thread": "a"},
        {"id": "4", "question": "and on Windows?", "history": earlier},
        {"id": "5", "question": "Can Ledgerly file my VAT return in Portugal?"},
        {"id": "6", "question": ""},
    ]
    Path("rows.jsonl").write_text("\r\n".join(map(json.dumps, rows)), encoding="utf-16")
    replies = [json.loads(line) for line in (await footnote("ask", "--batch", "rows.jsonl")).out.splitlines()]
    assert [(reply["id"], reply["kind"], bool(reply["citations"]), reply["ticket"]) for reply in replies] == [
        (1, "answer", True, None),
        ("2", "sources", False, None),
        ("3", "sources", True, None),
        ("4", "answer", True, None),
        ("5", "escalation", True, None),
        ("6", "declined", False, None),
    ]


async def test_wrong_usage_gets_one_line_and_exit_code_2(footnote):
    for result in (await footnote("ask", " "), await footnote("ask", "--nonsense"), await footnote("nonsense")):
        assert (result.code, result.out, len(result.err.splitlines())) == (2, "", 1), result


def test_help_imports_nothing_heavy():
    probe = "import sys, bot.cli; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", probe], text=True).split())
    assert not loaded & {
        "langgraph",
        "langchain_core",
        "sqlalchemy",
        "pydantic",
        "numpy",
        "discord",
        "slack_bolt",
        "rich",
    }


async def test_help_is_not_cut_off_and_the_version_is_shown(footnote):
    commands = (await footnote("--help")).out.partition("Commands:")[2]
    assert "doctor" in commands
    assert "..." not in commands
    assert re.fullmatch(r"footnote \d+\.\d+\.\d+\n", (await footnote("--version")).out)


async def test_a_pipe_gets_utf8_in_any_locale(start_agent, footnote):
    await start_agent()
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Payroll guide › Payslips" in (await footnote("ask", "How long are payslips kept?", **ascii_only)).out
