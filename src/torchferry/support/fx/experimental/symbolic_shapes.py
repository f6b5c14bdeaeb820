"""Questions about a condition on sizes. In a port it is a plain bool."""

guard_or_false = bool
guard_or_true = bool
guard_size_oblivious = bool
statically_known_true = bool
