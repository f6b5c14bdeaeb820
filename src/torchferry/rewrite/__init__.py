"""Uses to text edits, and edits to files."""
