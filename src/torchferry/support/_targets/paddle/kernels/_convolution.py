"""A convolution with derivatives of every order.

Paddle's third derivative silently leaves out terms. A convolution is linear in its input and in
its weight, so each derivative is again made of its two kernels.
"""

from typing import Any, Callable, List, NamedTuple, Sequence

from paddle import _C_ops as C

from ..custom import custom_gradient, is_differentiated_twice, snapshot


class Convolution(NamedTuple):
    kernel: Callable[..., Any]
    gradient_kernel: Callable[..., Any]
    options: Sequence[Any]

    def apply(self, x: Any, weight: Any) -> Any:
        if not is_differentiated_twice(x, weight):
            return self.kernel(x, weight, *self.options)
        x, weight = snapshot(x), snapshot(weight)
        return custom_gradient(
            lambda *inputs: [self.kernel(*inputs, *self.options)],
            lambda grad: self._gradients(x, weight, grad),
            [x, weight],
        )[0]

    def _gradients(self, x: Any, weight: Any, grad: Any) -> List[Any]:
        def backward(like_x: Any, like_weight: Any) -> List[Any]:
            of_grad = C.add(self.apply(like_x, weight), self.apply(x, like_weight))
            return [*self._gradients(like_x, like_weight, grad), of_grad]

        return custom_gradient(
            lambda *inputs: self.gradient_kernel(*inputs, *self.options),
            backward,
            [x, weight, grad],
        )
