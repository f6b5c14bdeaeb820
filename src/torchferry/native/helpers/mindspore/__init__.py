"""Helpers for MindSpore."""
