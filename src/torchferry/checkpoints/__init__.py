"""Converts between checkpoint formats, with no framework."""
