"""Checks of source code against the catalog. They add findings, and never edits."""
