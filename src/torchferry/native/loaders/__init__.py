"""The parts of a port's `torch_weights.py`: `common.py`, and one target's functions."""
