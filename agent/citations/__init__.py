"""Evidence handles, the claim check and receipts."""
