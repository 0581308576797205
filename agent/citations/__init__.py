"""Evidence as lines that can be cited, the numbering of sources, and receipts."""
