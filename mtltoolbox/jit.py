"""numba kernels that are compiled, or read from the cache, on first use."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

# Sums may be reordered, so that they vectorise; infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


class Kernel:
    """A function on plain arrays. It calls no other kernel, except one that it is handed."""

    def __init__(self, function: Callable[..., Any], signature: str | None) -> None:
        self.function = function
        self.signature = signature

    @cached_property
    def compiled(self) -> Any:
        import numba

        options: Any = _OPTIONS | {"no_cfunc_wrapper": self.signature is None}  # only a pointer needs that wrapper
        try:
            return numba.njit(self.signature, cache=True, **options)(self.function)
        except RuntimeError:  # numba found no folder that it may write to
            return numba.njit(self.signature, **options)(self.function)

    @cached_property
    def pointer(self) -> Any:
        """The kernel in the form that another kernel takes as an argument."""
        from numba import typeof, types

        pointer: Any = types.CompileResultWAP(self.compiled.overloads[self.compiled.signatures[0]])
        pointer._numba_type_ = typeof(pointer)  # or numba works it out anew in every call
        return pointer

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def kernel(signature: str | None = None) -> Callable[[Callable[..., Any]], Kernel]:
    """Decorate a numba kernel. One that takes or is a function argument needs a signature to be cached."""
    return partial(Kernel, signature=signature)
