"""Finds the installed libraries that need PyTorch, and converts them along with the project."""
