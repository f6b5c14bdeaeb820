"""Containers, parameters, and layers whose arguments or weights differ from PyTorch's."""

import copy
from collections.abc import Iterator
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn

from torchferry.native.helpers.common.layers import batched
from torchferry.native.helpers.common.norms import layer_norm
from torchferry.native.helpers.mindspore.tensors import norm


def named_parameters(cell: nn.Cell) -> Iterator[tuple[str, Tensor]]:
    """Without the running statistics, which MindSpore counts as parameters."""
    pairs = cell.parameters_and_names()
    return (each for each in pairs if not each[0].endswith(("moving_mean", "moving_variance")))


def parameters(cell: nn.Cell) -> Iterator[Tensor]:
    return (parameter for _, parameter in named_parameters(cell))


def weight_name(cell: Any) -> str:
    """Norms, embeddings and PReLU have other names for their weight."""
    if isinstance(cell, nn.PReLU):
        return "w"
    if isinstance(cell, nn.Embedding):
        return "embedding_table"
    norms = (nn.BatchNorm1d, nn.BatchNorm2d, nn.GroupNorm, nn.LayerNorm)
    return "gamma" if isinstance(cell, norms) else "weight"


def weight_of(cell: Any) -> Any:
    return cell.bn2d.gamma if isinstance(cell, nn.BatchNorm3d) else getattr(cell, weight_name(cell))


def bias_of(cell: Any) -> Any:
    cell = cell.bn2d if isinstance(cell, nn.BatchNorm3d) else cell
    return cell.beta if weight_name(cell) == "gamma" else cell.bias


def set_weight(cell: Any, weight: Any) -> None:
    cell = cell.bn2d if isinstance(cell, nn.BatchNorm3d) else cell
    setattr(cell, weight_name(cell), weight)


def add_cell(parent: nn.Cell, name: str, cell: Any) -> None:
    """A SequentialCell keeps a list of its own, which it runs."""
    setattr(parent, name, cell)
    if isinstance(parent, nn.SequentialCell):
        parent.cell_list = list(parent._cells.values())


class CellDict(nn.Cell):
    """MindSpore's own cannot hold containers."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(modules or {})

    def update(self, modules: Any) -> None:
        for name, cell in dict(modules).items():
            self[name] = cell

    def __setitem__(self, name: str, cell: nn.Cell) -> None:
        setattr(self, name, cell)

    def __getitem__(self, name: str) -> nn.Cell:
        return self._cells[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def keys(self) -> Any:
        return self._cells.keys()

    def values(self) -> Any:
        return self._cells.values()

    def items(self) -> Any:
        return self._cells.items()


class ParameterList(nn.Cell):
    def __init__(self, values: Any = None) -> None:
        super().__init__()
        for each in values or ():
            self.append(each)

    def append(self, value: Tensor) -> None:
        parameter = value if isinstance(value, ms.Parameter) else ms.Parameter(value)
        self.insert_param_to_cell(str(len(self)), parameter)

    def __getitem__(self, index: Any) -> Any:
        return list(self._params.values())[index]

    def __len__(self) -> int:
        return len(self._params)


def linear(x: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    return x @ weight.T if bias is None else x @ weight.T + bias


class LayerNorm(nn.LayerNorm):
    """Takes one size or several, and can leave the scale or the shift fixed."""

    def __init__(
        self,
        normalized_shape: Any,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
    ) -> None:
        shape = [normalized_shape] if isinstance(normalized_shape, int) else list(normalized_shape)
        super().__init__(shape, epsilon=float(eps))
        self.gamma.requires_grad = bool(elementwise_affine)
        self.beta.requires_grad = bool(elementwise_affine and bias)

    def construct(self, x: Tensor) -> Tensor:
        if self.gamma.ndim == 1:
            return super().construct(x)
        return layer_norm(x, self.gamma.shape, self.gamma, self.beta, self.epsilon)


def weight_norm(cell: nn.Cell) -> nn.Cell:
    """Splits the weight into a length for each output, and a direction."""

    def lengths(weight: Tensor) -> Tensor:
        return norm(weight, 2, range(1, weight.ndim), keepdim=True)

    def rebuild(cell: nn.Cell, inputs: Any = None) -> None:
        object.__setattr__(cell, "weight", cell.weight_v * (cell.weight_g / lengths(cell.weight_v)))

    weight = cell.weight
    del cell.weight
    cell.weight_g, cell.weight_v = ms.Parameter(lengths(weight)), weight
    rebuild(cell)
    cell.register_forward_pre_hook(rebuild)
    return cell


class TransformerEncoderLayer(nn.TransformerEncoderLayer):
    """Takes PyTorch's arguments."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Any = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
    ) -> None:
        sizes = d_model, nhead, dim_feedforward
        super().__init__(
            *sizes, float(dropout), activation, layer_norm_eps, batch_first, norm_first
        )


class TransformerEncoder(nn.Cell):
    """Every layer starts as a copy of the given one."""

    def __init__(self, encoder_layer: nn.Cell, num_layers: int, norm: Any = None) -> None:
        super().__init__()
        self.layers = nn.CellList([copy.deepcopy(encoder_layer) for _ in range(num_layers)])
        self.norm = norm

    def construct(self, src: Tensor, mask: Any = None, src_key_padding_mask: Any = None) -> Tensor:
        for layer in self.layers:
            src = layer(src, mask, src_key_padding_mask)
        return src if self.norm is None else self.norm(src)


class LSTM(nn.LSTM):
    def construct(self, inputs: Tensor, hx: Any = None) -> Any:
        return batched(super().construct, inputs, hx, int(not self.batch_first))


class GRU(nn.GRU):
    def construct(self, inputs: Tensor, hx: Any = None) -> Any:
        return batched(super().construct, inputs, hx, int(not self.batch_first))


def option_of(cell: Any, name: str) -> Any:
    """A dense layer counts channels, where PyTorch's counts features."""
    return getattr(
        cell, name.replace("features", "channels") if isinstance(cell, nn.Dense) else name
    )
