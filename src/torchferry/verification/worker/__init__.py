"""Drives one side of a comparison. Keeps to Python 3.7, and needs only NumPy and a framework."""
