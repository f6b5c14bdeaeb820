"""What `verify` and the conformance suite share: a worker process, its messages, and the comparer.

A worker may run under another Python, so this package keeps to Python 3.7 and NumPy.
"""
