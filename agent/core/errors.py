"""Failures that a person can put right. Each message is one line: the cause, then the remedy."""


class FootnoteError(Exception):
    exit_code = 1


class UsageError(FootnoteError):
    """A wrong argument or setting."""

    exit_code = 2
