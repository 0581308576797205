"""Parts of the claim check."""
