import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.logs import error_lines

LOGS = {
    "python": (
        """Import dies:
Traceback (most recent call last):
  File "/app/load.py", line 12, in <module>
    rows = parse(file)
           ^^^^^^^^^^^
KeyError: 'iban'""",
        "Import dies:\nKeyError: 'iban'",
    ),
    "java": (
        """Exception in thread "main" java.lang.IllegalStateException: no pool
\tat com.acme.Pool.open(Pool.java:31)
Caused by: java.net.ConnectException: Connection refused
\tat java.base/sun.nio.ch.Net.connect(Native Method)
\t... 12 more
Any idea?""",
        "Any idea?\njava.net.ConnectException: Connection refused\njava.lang.IllegalStateException: no pool",
    ),
    "node": (
        """```
Error: connect ECONNREFUSED 10.0.0.7:443
    at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1555:16)
Node.js v20.1.0
```""",
        "Error: connect ECONNREFUSED :443",
    ),
    "go": (
        """panic: assignment to entry in nil map

goroutine 1 [running]:
main.(*Store).Put(0xc000010000, {0x4b, 0x3})
\t/app/store.go:14 +0x2e
exit status 2""",
        "panic: assignment to entry in nil map",
    ),
    "syslog": (
        """Jan  5 10:00:01 web1 systemd[1]: Started Agent.
Jan  5 10:00:02 web1 agent[812]: cannot write /var/lib/agent: No space left on device
Jan  5 10:00:03 web1 agent[813]: cannot write /var/lib/agent: No space left on device""",
        "agent: cannot write /var/lib/agent: No space left on device",
    ),
    "levels": (
        "2026-01-05 10:00:01,120 INFO ready\n" * 200
        + "2026-01-05 10:00:02,001 WARN slow\n2026-01-05T10:00:03Z ERROR ERR-SYNC-008 host unreachable",
        "ERR-SYNC-008 host unreachable",
    ),
    "thread first": (
        "10:00:01.120 [main] INFO pool failed over\n10:00:02.001 [main] ERROR no licence",
        "no licence",
    ),
    "code first": ("10:00:01 sync started\n10:00:02 ERR-SYNC-008 no host", "ERR-SYNC-008 no host"),
    "json": (
        '{"level":"info","msg":"start"}\n{"level":"error","msg":"sync failed","error":"token expired","id":7}',
        "sync failed token expired",
    ),
}


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_is_cut_to_the_lines_that_name_the_failure(kind):
    text, telling = LOGS[kind]
    assert error_lines(text) == telling


@pytest.mark.parametrize(
    "text",
    ["How do I log errors?", "It failed\nat noon (twice)\n  and again", "Is this right?\n```\nport = 1\n```", ""],
)
def test_a_message_with_no_log_is_unchanged(text):
    assert error_lines(text) == text


@given(st.lists(st.sampled_from([line for text, _ in LOGS.values() for line in text.splitlines()[:6]]), min_size=1))
def test_any_mix_of_log_lines_leaves_something_to_search(lines):
    assert error_lines("\n".join(lines)).strip() or not "".join(lines).strip()
