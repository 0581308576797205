"""The values that every layer shares: errors, requests, replies and evidence."""
