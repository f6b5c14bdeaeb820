"""Three-way merges of a file that changed both in the source and in the port."""

import re
import tempfile

_CONFLICT = re.compile(rb"(?m)^<<<<<<< port\b")


def merge(base: bytes, port: bytes, source: bytes) -> bytes:
    """Both sides' changes to `base`. Where they overlap, both stand between Git's markers."""
    from pygit2 import IndexEntry, init_repository
    from pygit2.enums import FileMode

    with tempfile.TemporaryDirectory() as folder:
        repository = init_repository(folder, bare=True)
        # pygit2 returns the result as UTF-8 text, and Latin-1 takes any bytes through that.
        ancestor, ours, theirs = (
            IndexEntry(name, repository.create_blob(text.decode("latin-1").encode()), FileMode.BLOB)
            for name, text in (("base", base), ("port", port), ("source", source))
        )
        result = repository.merge_file_from_index(ancestor, ours, theirs, use_deprecated=False)
        return result.contents.encode("latin-1")


def first_conflict(text: bytes) -> int:
    """The line of the first conflict that `merge` marked, or 0."""
    found = _CONFLICT.search(text)
    return text.count(b"\n", 0, found.start()) + 1 if found else 0


def is_mergeable(text: bytes) -> bool:
    return b"\0" not in text
