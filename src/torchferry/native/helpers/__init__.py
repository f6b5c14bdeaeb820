"""The functions that a native port may get in its helper file. It gets only those that it uses.

A helper is copied by name, with every other helper that it mentions. Those in `common` are written
over a few functions that each target supplies, which `common/target.pyi` lists.
"""
