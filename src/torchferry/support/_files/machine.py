"""Runs a pickle that may be hostile.

`pickle.Unpickler` with a narrow `find_class` is not enough: a few bytes can still make it call any
class that the file may merely name, rewrite that class, allocate gigabytes for its memo, or hash
a tuple for ever. Here a file gets only what each `Allowed` entry grants, and bounded work.
"""

import collections
import pickletools
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from .records import CheckpointError

_MAX_KEY_PARTS = 256
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_EMPTY: Dict[str, Any] = {
    "EMPTY_LIST": list,
    "EMPTY_DICT": dict,
    "EMPTY_SET": set,
    "EMPTY_TUPLE": tuple,
}
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("UNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINUNICODE"),
    *("BINBYTES", "BINBYTES8", "SHORT_BINBYTES", "BYTEARRAY8"),
}
_SIZED = (str, bytes, bytearray, tuple, list, dict, set, frozenset, collections.deque)


class Allowed(NamedTuple):
    """What a name in a file stands for, and what the file may do with it."""

    value: Any
    call: Optional[Callable[..., Any]] = None
    new: Optional[Callable[..., Any]] = None  # In place of `cls.__new__(cls, ...)`.
    restore: Optional[Callable[[Any, Any], None]] = None  # Gives a result its saved state.


class Skipped:
    """Stands for an object that was not built. Whatever the file does with it is ignored."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


def checked_key(key: Any) -> Any:
    """`key`, if hashing it is quick."""
    pending = [key]
    for _ in range(_MAX_KEY_PARTS):
        part = pending.pop()
        if isinstance(part, (tuple, frozenset)) and len(part) <= _MAX_KEY_PARTS:
            pending.extend(part)
        elif isinstance(part, (tuple, frozenset)) or (type(part) is int and abs(part) >> 64):
            break
        if not pending:
            return key
    raise CheckpointError("a key of a dict or set is unreasonably large")


class Machine:
    """With `skips`, an object that is not allowed becomes `Skipped`, and reading goes on."""

    def __init__(
        self,
        find: Callable[[str, str], Allowed],
        persistent: Callable[[Any], Any],
        encoding: str = "utf-8",
        errors: str = "strict",
        skips: bool = False,
    ) -> None:
        self._skips = skips
        self._find, self._persistent, self._codec = find, persistent, (encoding, errors)
        self._stack: List[Any] = []
        self._marks: List[List[Any]] = []
        self._memo: Dict[int, Any] = {}
        self._named: Dict[int, Allowed] = {}
        self._unrestored: Dict[int, Tuple[Any, Any]] = {}
        self._work = 0

    def run(self, stream: Any) -> Any:
        """Reads one pickle. `stream.read` must not allocate more than the stream holds."""
        start = stream.tell()
        for opcode, argument, position in pickletools.genops(stream):
            name = opcode.name
            if name in _LITERALS:
                self._stack.append(argument)
            elif name in ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE"):
                self._memo[len(self._memo) if argument is None else argument] = self._stack[-1]
            elif name in ("GET", "BINGET", "LONG_BINGET"):
                self._stack.append(self._memo[argument])  # type: ignore[index]
            elif name not in ("PROTO", "FRAME", "STOP"):
                self._execute(name, argument)
                # One large value, passed to call after call, would multiply the file's size.
                if self._work > 8 * (position - start) + 2**20:
                    raise CheckpointError("it expands far beyond its size")
        return self._stack.pop()

    def _since_mark(self) -> List[Any]:
        items, self._stack = self._stack, self._marks.pop()
        return items

    def _pop(self, count: int) -> List[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _execute(self, name: str, argument: Any) -> None:
        if name == "MARK":
            self._marks.append(self._stack)
            self._stack = []
        elif name == "POP_MARK" or (name == "POP" and not self._stack):
            self._since_mark()
        elif name == "POP":
            self._stack.pop()
        elif name in ("APPEND", "SETITEM"):
            self._fill(name, self._pop(1 if name == "APPEND" else 2))
        elif name in ("APPENDS", "SETITEMS", "ADDITEMS"):
            self._fill(name[:-1], self._since_mark())
        elif name in ("DICT", "LIST"):
            items = self._since_mark()
            self._stack.append({} if name == "DICT" else [])
            self._fill("SETITEM" if name == "DICT" else "APPEND", items)
        elif name == "BUILD":
            self._restore(self._stack.pop())
        else:
            value = self._produce(name, argument)  # May change which list is the stack.
            self._stack.append(value)

    def _produce(self, name: str, argument: Any) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _EMPTY:
            return _EMPTY[name]()
        if name.startswith("TUPLE"):
            return tuple(self._pop(int(name[5:])) if name[5:] else self._since_mark())
        if name == "FROZENSET":
            return frozenset(map(checked_key, self._since_mark()))
        if name in ("STRING", "BINSTRING", "SHORT_BINSTRING"):
            return self._python2_string(argument.encode("latin-1"))
        if name in ("GLOBAL", "STACK_GLOBAL"):
            parts = self._pop(2) if argument is None else argument.split(" ", 1)
            return self._or_skipped(self._global, *parts)
        if name in ("REDUCE", "NEWOBJ"):
            return self._or_skipped(self._call, name, *self._pop(2))
        if name == "NEWOBJ_EX" and isinstance(self._stack[-3], Skipped):
            return self._pop(3)[0]
        if name == "BINPERSID":
            return self._persistent(self._stack.pop())
        raise CheckpointError(f"it uses the pickle instruction {name}, which checkpoints do not")

    def _or_skipped(self, build: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return build(*arguments)
        except CheckpointError as error:
            if not self._skips:
                raise
            return Skipped(str(error))

    def _python2_string(self, data: bytes) -> Any:
        try:
            return data if self._codec[0] == "bytes" else data.decode(*self._codec)
        except UnicodeDecodeError:
            return data  # Python 2 had one type for text and for an array's bytes.

    def _global(self, module: Any, name: Any) -> Any:
        if not (isinstance(module, str) and isinstance(name, str)):
            raise CheckpointError("a class is named by something other than text")
        self._charge([module, name])
        allowed = self._find("builtins" if module == "__builtin__" else module, name)
        self._named[id(allowed.value)] = allowed
        return allowed.value

    def _charge(self, values: Any) -> None:
        self._work += len(values) + sum(len(each) for each in values if isinstance(each, _SIZED))

    def _call(self, opcode: str, function: Any, arguments: Any) -> Any:
        if isinstance(function, Skipped):
            return function
        allowed = self._named.get(id(function), Allowed(None))
        make = allowed.call if opcode == "REDUCE" else allowed.new
        if make is None or not isinstance(arguments, tuple):
            what = getattr(allowed.value, "__name__", type(function).__name__)
            raise CheckpointError(f"it calls {what}, and loading a checkpoint runs no code")
        self._charge(arguments)
        for argument in arguments:
            if isinstance(argument, Skipped):
                return argument
        result = make(*arguments)
        if allowed.restore is not None:
            self._unrestored[id(result)] = (result, allowed.restore)
        return result

    def _restore(self, state: Any) -> None:
        if isinstance(self._stack[-1], Skipped):
            return
        if id(self._stack[-1]) not in self._unrestored:
            raise CheckpointError("it changes an object that it did not make")
        self._charge(state if isinstance(state, tuple) else [state])
        target, restore = self._unrestored.pop(id(self._stack[-1]))
        restore(target, state)

    def _fill(self, how: str, items: List[Any]) -> None:
        target = self._stack[-1]
        if how == "APPEND" and isinstance(target, (list, collections.deque)):
            target.extend(items)
        elif how == "ADDITEM" and isinstance(target, set):
            target.update(map(checked_key, items))
        elif how == "SETITEM" and isinstance(target, dict) and len(items) % 2 == 0:
            for key, value in zip(items[::2], items[1::2]):
                target[checked_key(key)] = value
        elif not isinstance(target, Skipped):
            raise CheckpointError(f"it adds items to a {type(target).__name__}")
