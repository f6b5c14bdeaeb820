"""Findings for calls that convert, but whose arguments the runtime is certain to refuse."""

import ast
import contextlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from torchferry.rewrite.port import Port
from torchferry.scan.module import Use


class _Refusal(NamedTuple):
    """`is_refused` takes the argument's literal value, or its dotted name, or else None."""

    apis: str
    argument: str
    position: int | None
    is_refused: Callable[[Any], object]
    message: str


def _is_true(value: Any) -> bool:
    return value is True


def _is_text(pattern: str) -> Callable[[Any], object]:
    return lambda value: isinstance(value, str) and re.match(pattern, value)


def _is_integer(test: Callable[[int], object]) -> Callable[[Any], object]:
    return lambda value: isinstance(value, int) and test(value)


_REFUSALS = (
    _Refusal(
        r"optim\.[\w.]+",
        "differentiable",
        None,
        _is_true,
        "An optimizer's steps are not recorded. Write the update with tensor operations.",
    ),
    _Refusal(
        "gather", "sparse_grad", None, _is_true, "Gradients are dense. Leave sparse_grad out."
    ),
    _Refusal(
        "sparse_coo_tensor",
        "requires_grad",
        None,
        _is_true,
        "A sparse tensor cannot be a leaf. Build it from values that require a gradient.",
    ),
    _Refusal(
        r"zeros|ones|empty|full|eye|arange|randn?|(zeros|ones|empty|full|randn?)_like",
        "layout",
        None,
        _is_text(r"torch\.sparse_"),
        "Only dense tensors are made this way. Leave layout out, and call to_sparse().",
    ),
    _Refusal(
        r"lu|linalg\.lu(_factor(_ex)?)?",
        "pivot",
        None,
        lambda value: value is False,
        "LU without pivoting is not ported. Leave pivot on.",
    ),
    _Refusal(
        r"linalg\.svd(vals)?",
        "driver",
        None,
        _is_text("gesvda"),
        "The approximate driver is not ported. Leave driver out.",
    ),
    _Refusal(
        "save|load",
        "pickle_module",
        2,
        _is_text(r"(dill|cloudpickle)$"),
        "Another pickler could run code from a file. Save a state_dict, without pickle_module.",
    ),
    _Refusal(
        "save",
        "pickle_protocol",
        3,
        _is_integer(lambda protocol: 0 <= protocol < 2),
        "Pickle protocols 0 and 1 are not written. Leave pickle_protocol out.",
    ),
    _Refusal(
        r"nn\.CrossMapLRN2d",
        "size",
        0,
        _is_integer(lambda size: size % 2 == 0),
        "An even size is not ported. Use nn.LocalResponseNorm.",
    ),
    _Refusal(
        r"distributed\.init_process_group",
        "init_method",
        1,
        _is_text("file://"),
        "Processes meet over TCP. Use env:// or tcp://host:port.",
    ),
    _Refusal(
        r"distributed\.i?(send|recv)",
        "tag",
        3,
        _is_integer(bool),
        "Messages have no tags. Send them in the order in which they are received.",
    ),
    _Refusal(
        r"func\.jacfwd",
        "randomness",
        None,
        _is_text("different"),
        'All columns share their random draws. Pass randomness="same".',
    ),
)


def report_refusals(port: Port) -> None:
    for use in port.module.uses:
        for refusal in _REFUSALS if use.call and use.certain else ():
            argument = _argument(use, refusal)
            if argument is None or not re.fullmatch(rf"torch\.({refusal.apis})", use.name):
                continue
            if refusal.is_refused(_value(port, argument, use)):
                port.plan.report(argument, "unsupported-argument", use.name, refusal.message)
    for node, _ in port.module.scopes.attributes:
        is_call = node.attr == "share_memory" and port.module.call_of(node)
        if is_call and port.around.meets_tensors and not port.around.has_text("def share_memory"):
            message = "Processes cannot share a module's tensors. Use torch.distributed."
            port.plan.report(node, "unsupported-method", "torch.nn.Module.share_memory", message)


def _argument(use: Use, refusal: _Refusal) -> ast.expr | None:
    assert use.call is not None
    named = (each.value for each in use.call.keywords if each.arg == refusal.argument)
    given = [] if refusal.position is None else use.call.args[: refusal.position + 1]
    is_placed = len(given) - 1 == refusal.position
    is_placed &= not any(isinstance(each, ast.Starred) for each in given)
    return next(named, given[-1] if is_placed else None)


def _value(port: Port, node: ast.expr, use: Use) -> object:
    if isinstance(node, ast.JoinedStr) and node.values:
        node = node.values[0]  # The rules look at how a text begins.
    with contextlib.suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return port.module.resolve(node, use.scope)
