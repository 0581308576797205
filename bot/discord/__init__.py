"""Discord: events in, rendering, sending."""
