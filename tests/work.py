"""What a call costs, in a measure that no machine's speed changes."""

import sys


def lines_run(function, *arguments):
    """Lines of Python. It does not see into a regular expression."""
    count, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(before)
    return count
