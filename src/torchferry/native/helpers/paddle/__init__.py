"""Helpers for Paddle."""
