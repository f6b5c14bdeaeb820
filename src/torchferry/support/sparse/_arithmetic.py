"""Element-wise arithmetic with a sparse operand."""

from typing import Any, Callable

from .. import _backend as B
from .._core import views
from .._core.arguments import broadcast, is_tensor
from .._core.operations import methods
from .._core.promotion import promote
from .coordinates import SparseTensor, matching_pairs, rule

# These are right entry by entry, even where a position repeats.
_LINEAR = "neg clone detach to cpu cuda float double half bfloat16 long int bool type type_as"
# These keep zero, and need each position once.
_ZERO_KEEPING = "abs sign sqrt square relu tanh sin log1p expm1"


def _of_entries(name: str, merges: bool) -> Callable[..., Any]:
    def apply(input: Any, *args: Any, **kwargs: Any) -> Any:
        others = [each._entries if isinstance(each, SparseTensor) else each for each in args]
        if not isinstance(input, SparseTensor):  # As in `dense.type_as(sparse)`.
            return methods[name](input, *others, **kwargs)
        x = input.coalesce() if merges else input
        entries = methods[name](x._entries, *others, **kwargs)
        return x.with_entries(entries) if is_tensor(entries) else x.refuse(f"{name}()")

    return apply


for _name in (*_LINEAR.split(), *_ZERO_KEEPING.split()):
    rule(_name)(_of_entries(_name, _name in _ZERO_KEEPING.split()))
rule("__neg__")(lambda input: input.neg())
rule("__abs__")(lambda input: input.abs())


@rule("pow", "__pow__")
def _power(input: Any, exponent: Any) -> SparseTensor:
    if not isinstance(exponent, (int, float)) or exponent == 0:
        SparseTensor.refuse("this power")
    x = input.coalesce()
    return x.with_entries(x._entries**exponent)


def _require_alike(x: SparseTensor, y: SparseTensor) -> None:
    if (x.shape, x.sparse_dim()) != (y.shape, y.sparse_dim()):
        raise RuntimeError(f"a {x!r} and a {y!r} cannot be combined")


@rule("add", "__add__")
def _add(input: Any, other: Any, *, alpha: Any = 1) -> Any:
    if not isinstance(other, SparseTensor):
        raise RuntimeError("add(sparse, dense) is not supported. Use add(dense, sparse).")
    other = other if alpha == 1 else _multiply(other, alpha)
    if not isinstance(input, SparseTensor):
        return input + other.to_dense()
    _require_alike(input, other)
    positions = B.concat([input._positions, other._positions], 1)
    entries = B.concat(promote(input._entries, other._entries), 0)
    return SparseTensor(positions, entries, input.shape, False).coalesce()


@rule("sub", "__sub__")
def _subtract(input: Any, other: Any, *, alpha: Any = 1) -> Any:
    return _add(input, other, alpha=-alpha)


@rule("mul", "__mul__", "__rmul__")
def _multiply(input: Any, other: Any) -> SparseTensor:
    x, factor = (input, other) if isinstance(input, SparseTensor) else (other, input)
    if not isinstance(factor, SparseTensor):
        if is_tensor(factor) and B.ndim(factor):
            factor = broadcast(factor, x.shape)[tuple(x._positions)]
        return x.with_entries(x._entries * factor)
    _require_alike(x, factor)
    x, factor = x.coalesce(), factor.coalesce()
    ours, theirs = matching_pairs(x.offsets(), factor.offsets())
    entries = B.take(x._entries, 0, ours) * B.take(factor._entries, 0, theirs)
    return SparseTensor(B.take(x._positions, 1, ours), entries, x.shape, True)


@rule("div", "true_divide", "__truediv__")
def _divide(input: Any, other: Any) -> SparseTensor:
    if getattr(other, "ndim", 0):
        raise RuntimeError("a sparse tensor can be divided only by a number")
    return input.with_entries(input._entries / other)


def _into_dense(function: Callable[..., Any]) -> Callable[..., B.Tensor]:
    def write(self: Any, other: Any, **options: Any) -> B.Tensor:
        if isinstance(self, SparseTensor):
            self.refuse("an in-place operation")
        result = function(self, other, **options)
        return views.write_result(self, result if is_tensor(result) else result.to_dense())

    return write


for _name, _function in (("add", _add), ("sub", _subtract), ("mul", _multiply)):
    rule(f"{_name}_", f"__i{_name}__")(_into_dense(_function))
