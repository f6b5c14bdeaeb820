"""Files to uses of an API: imports, aliases, scopes, what is known of a receiver."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
