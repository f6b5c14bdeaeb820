"""Walking back through a recorded graph, whatever a target's steps look like."""

from typing import Any, Callable, Dict, Iterable


def reachable(
    roots: Iterable[Any],
    steps_before: Callable[[Any], Iterable[Any]],
    key: Callable[[Any], int] = id,
) -> Dict[int, Any]:
    """`roots` and every step behind them, by `key`. None stands for no step, and is left out."""
    found: Dict[int, Any] = {}
    pending = list(roots)
    while pending:
        step = pending.pop()
        if step is not None and key(step) not in found:
            found[key(step)] = step
            pending.extend(steps_before(step))
    return found
