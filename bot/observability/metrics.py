"""What `/metrics` counts. No label holds a user, a channel or any text."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.1, 0.2, 0.3, 0.5, 1, 2, 5, 10, 30, 60, 300)

EVENTS = Counter("footnote_events", "Events received, repeats included.", ["platform", "kind"])
TURNS = Counter("footnote_turns", "Turns finished, by the kind of reply.", ["platform", "kind"])
TURN_FAILURES = Counter("footnote_turn_failures", "Tries at a turn that ended in an error.")
TAKEOVERS = Counter("footnote_takeovers", "Turns taken over from a worker that died or stopped.")
MODEL_CALLS = Counter("footnote_model_calls", "Calls to the chat model.")
TOKENS = Counter("footnote_tokens", "Tokens that the chat model read and wrote.")
SENDS = Counter("footnote_sends", "Tries at sending or editing a post, by outcome.", ["platform", "outcome"])
REPLY_SECONDS = Histogram("footnote_reply_seconds", "From storing a message to finishing its turn.", buckets=_SECONDS)
RUNNING = Gauge("footnote_turns_running", "Turns under way in this process.")
INBOX = Gauge("footnote_inbox_waiting", "Messages not yet answered, over all processes.")
INBOX_AGE = Gauge("footnote_inbox_oldest_seconds", "How long the oldest of them has waited.")
OUTBOX = Gauge("footnote_outbox_waiting", "Posts not yet sent, over all processes.")
UP = Gauge("footnote_up", "1 while a part of this process is healthy.", ["part"])
