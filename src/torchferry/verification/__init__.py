"""Runs the original and the port, each in its own process, and compares their numbers."""
