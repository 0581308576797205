"""Receiving events. It loads no model."""
