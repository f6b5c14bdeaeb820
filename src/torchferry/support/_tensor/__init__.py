"""Tensor methods and operators."""
