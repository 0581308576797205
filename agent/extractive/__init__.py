"""Answering in the documents' own words, with no chat model."""
