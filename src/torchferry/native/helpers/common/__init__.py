"""Helpers that are the same on every target."""
