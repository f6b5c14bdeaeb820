"""The functions of `torch`, by topic."""
