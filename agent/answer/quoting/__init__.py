"""The parts of quote mode: reading a document, choosing its words, and showing them."""
