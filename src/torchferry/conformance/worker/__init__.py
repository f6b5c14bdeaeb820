"""Runs samples and judges them. Keeps to Python 3.7 and NumPy, and to relative imports."""
