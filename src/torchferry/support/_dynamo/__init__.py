"""Hints to PyTorch's compiler, which a port does not have."""

from .._core.namespace import seal as _seal
from ..compiler import _hint as graph_break
from ..compiler import _hint as mark_dynamic
from ..compiler import _hint as mark_static
from ..compiler import _hint as mark_static_address
from ..compiler import _hint as maybe_mark_dynamic
from ..compiler import allow_in_graph, assume_constant_result, disable, is_compiling, reset
from ..compiler import allow_in_graph as disallow_in_graph
from .eval_frame import OptimizedModule

_seal(globals())
