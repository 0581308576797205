"""The error-code catalogue and incident diagnosis."""
