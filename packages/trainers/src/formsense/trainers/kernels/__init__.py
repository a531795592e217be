"""Arithmetic for a CPU with its gradients written out. The tests hold each piece equal to torch's own."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..models.portable.formsense_layers import QUICK, Kernels
from .products import Transpose, linear
from .short_attention import ShortAttention


@contextmanager
def quick_layers() -> Iterator[None]:
    """Within this, our own models use these kernels, which fire no hooks and have no second derivative."""
    before = QUICK.set(Kernels(linear, Transpose.apply, ShortAttention.apply))
    try:
        yield
    finally:
        QUICK.reset(before)
