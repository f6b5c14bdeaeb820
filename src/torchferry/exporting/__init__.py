"""`export`: writes a model in the target's inference format, and compares that with PyTorch."""
