"""All of a model's parameters as one vector."""

from typing import Iterable

from ... import _backend as B
from ..._core import views
from ..._core.arguments import count_of
from ..._ops.joining import cat
from ..._ops.reshaping import reshape


def parameters_to_vector(parameters: Iterable[B.Tensor]) -> B.Tensor:
    return cat([reshape(parameter, (-1,)) for parameter in parameters])


def vector_to_parameters(vec: B.Tensor, parameters: Iterable[B.Tensor]) -> None:
    start, values = 0, views.detach(vec)
    for parameter in parameters:
        stop = start + count_of(parameter)
        views.replace_data(parameter, reshape(values[start:stop], B.shape(parameter)))
        start = stop
