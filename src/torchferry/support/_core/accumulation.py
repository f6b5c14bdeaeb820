"""Adding into a tensor's stored gradient."""

from .. import _backend as B
from . import views
from .promotion import cast


def accumulate(x: B.Tensor, gradient: B.Tensor) -> None:
    """`x.grad += gradient`, whose history is kept if it has one."""
    earlier, gradient = B.get_grad(x), cast(gradient, B.dtype(x))
    if earlier is None:
        # A tape may hand the same memory to several leaves.
        B.set_grad(x, B.clone(gradient))
    elif B.requires_grad(gradient):
        B.set_grad(x, B.add(earlier, gradient))
    else:  # In place, since it may be a view of one buffer that holds every gradient.
        total = views.detach(earlier) if B.requires_grad(earlier) else earlier
        views.write(total, B.add(total, gradient), owned=True)
