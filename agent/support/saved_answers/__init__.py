"""Answers that staff saved: drafting, storing and recognising them."""
