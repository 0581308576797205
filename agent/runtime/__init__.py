"""What a turn's nodes work with: services, context, state and memory."""
