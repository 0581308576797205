"""The error-code catalogue."""
