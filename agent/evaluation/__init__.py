"""Measuring answers: on labelled questions, and by asking past ones again."""
