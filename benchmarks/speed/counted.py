"""The real command, printing a line for each transaction that is made on behalf of a message."""

from functools import partial

from bot.cli import main
from tests.transactions import watch_transactions

OURS, CHECKPOINTERS, HANDLED = "a transaction of ours", "a transaction of LangGraph's", "a job is over"

if __name__ == "__main__":
    ours, checkpointers, handled = (partial(print, line, flush=True) for line in (OURS, CHECKPOINTERS, HANDLED))
    watch_transactions(setattr, ours=ours, checkpointers=checkpointers, handled=handled)
    main()
