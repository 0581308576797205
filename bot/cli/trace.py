"""How each turn of a thread went, for `footnote trace`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from agent.conversations.stored_turns import turn_traces
from agent.conversations.threads import resolve_thread
from agent.core.errors import FootnoteError
from agent.text.plain import one_line


def traced_turns(connection: sa.Connection, name: str) -> list[dict[str, Any]]:
    thread_id = resolve_thread(connection, name)
    if thread_id is None:
        raise FootnoteError(f'There is no thread "{name}". Give a --thread name, or a thread from `footnote tickets`.')
    return turn_traces(connection, thread_id)


def trace_lines(traced: list[dict[str, Any]]) -> Iterator[str]:
    for number, turn in enumerate(traced, 1):
        when = datetime.fromtimestamp(turn["created_at"], UTC)
        yield f"Turn {number}, {when:%Y-%m-%d %H:%M:%S} UTC: {one_line(turn['question'], 200)}"
        yield (
            f"  route {turn['route']} -> {turn['kind']}, level {turn['level']}; "
            f"{turn['ms']} ms, {turn['model_calls']} model calls, {turn['tokens']} tokens"
        )
        for event in turn["events"]:
            facts = {name: value for name, value in event.items() if name not in ("event", "ms", "passages")}
            shown = ", ".join(f"{name}: {one_line(str(value), 200)}" for name, value in facts.items())
            yield f"  {event['ms']:>6} ms  {event['event']}  {shown}"
            for passage in event.get("passages", ()):
                place = " › ".join(filter(None, (passage["document"], passage["section"])))
                yield f"{'':15}{passage['score']:.3f}  {place}"
        yield ""
