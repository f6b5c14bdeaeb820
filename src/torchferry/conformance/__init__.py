"""Sends PyTorch's own test inputs through the converter, and compares the results."""
