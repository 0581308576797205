"""A long history, written straight into the tables, with rows of the usual sizes."""

from collections import defaultdict
from functools import cache

from agent.core.reply import Citation, Reply
from agent.storage.tables import schema

TURNS_A_THREAD = 4
FORGOTTEN = "slack:T:U0"
"""Asks in one thread of 500, and has a saved answer."""

WORDS = "A closed period can be reopened for 30 days. " * 5
CITED = Citation(n=1, document="payroll.md", title="Payroll", quote=WORDS, claim=WORDS, source="docs", passage="p")
REPLY = Reply(kind="answer", text=WORDS, citations=(CITED,)).model_dump(mode="json")
HITS = [{"id": "0" * 32, "document": "payroll.md", "section": "Reopening a period", "score": 0.5}] * 8
TRACE = [{"event": "search", "ms": 40, "where": "documents", "passages": HITS}]


def thread_named(number):
    return f"slack:T:C:{number}.0"


@cache
def blank_row(table):
    required = (c for c in table.c if not (c.nullable or c.primary_key or c.default))
    return {c.name: [] if c.type.python_type in (dict, object) else c.type.python_type() for c in required}


def fill(connection, numbers):
    """These threads, each with its turns and all that they leave."""
    tables, rows = schema().tables, defaultdict(list)

    def add(name, **values):
        rows[name].append(blank_row(tables[name]) | values)

    for number in numbers:
        thread, asker = thread_named(number), f"slack:T:U{number % 500}"
        add("threads", id=thread, place=thread, asker=asker)
        for key in (f"slack:T:C:{number}.{turn}" for turn in range(TURNS_A_THREAD)):
            add("inbox", key=key, thread_id=thread, asker=asker, state="done", envelope={"place": thread})
            add("turns", id=key, thread_id=thread, asker=asker, question=WORDS, kind="answer", reply=REPLY, trace=TRACE)
            add("receipts", turn_id=key, thread_id=thread, **CITED.model_dump(exclude={"changed"}))
            add(
                "outbox", key=key, thread_id=thread, place=thread, post={"text": WORDS}, state="sent", shown=[[key, ""]]
            )
        add("ratings", turn_id=key, thread_id=thread, rater=asker)
        if number == 0:
            add("staff_answers", thread_id=thread, place=thread, asker=asker, author="slack:T:S", collection="default")
    for name, some in rows.items():
        connection.execute(tables[name].insert(), some)
