"""PyTorch. Its C exchange API checks nothing, and exports a pointer for tensors that have no memory."""

from typing import Any

import torch

from restride import _core
from restride._core import ElementType, Layout, Tensor
from restride._libraries.base import Library
from restride._libraries.other import import_dlpack

# Inside this, a tensor answers for its memory, whatever a subclass's __torch_function__ would say.
_past_subclasses = torch._C.DisableTorchFunctionSubclass


def _fault(tensor: torch.Tensor) -> str | None:
    """Why the tensor's memory does not hold its values, and what to do about it."""
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return f"is a {type(tensor).__name__}, which overrides __torch_dispatch__; pass the plain tensor that it wraps"
    if tensor.requires_grad:
        return "requires grad, and restride records no gradient; pass tensor.detach()"
    if tensor.is_conj():
        return "has its conjugate bit set; pass tensor.resolve_conj()"
    if tensor.is_neg():
        return "has its negation bit set; pass tensor.resolve_neg()"
    if tensor.is_nested:
        return "is nested; pass the tensors of tensor.unbind()"
    if tensor.layout is not torch.strided:
        return f"has the layout {tensor.layout}; pass tensor.to_dense()"
    if tensor.is_quantized:
        return "is quantised; pass tensor.dequantize() or tensor.int_repr()"
    if tensor.is_meta:
        return "is on the meta device, which has no memory; pass a tensor that holds data"
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        return "has a tangent, and restride records no gradient; pass tensor.detach()"
    return None


def _exporter(tensor: torch.Tensor) -> torch.Tensor:
    """An alias, which keeps the storage when `tensor` is given another, as by `set_` or a module's `to`."""
    has_own_export = type(tensor).__dlpack__ is not torch.Tensor.__dlpack__
    return tensor if has_own_export else tensor.detach()


def _check_storage(tensor: torch.Tensor, span: int) -> None:
    storage = tensor.untyped_storage()
    needed, held = tensor.storage_offset() * tensor.element_size() + span, storage.nbytes()
    if needed > held:
        raise BufferError(f"the PyTorch tensor spans {needed} bytes, but its storage holds {held}; restore it first")
    if not storage.data_ptr():
        raise BufferError("the PyTorch tensor is a placeholder with no memory; pass a tensor that holds data")


class _Torch(Library):
    def view(self, array: Any) -> Tensor:
        try:
            with _past_subclasses():
                if fault := _fault(array):
                    raise BufferError(f"the PyTorch tensor {fault}")
                tensor = import_dlpack(_exporter(array))
                if span := _core.byte_span(tensor):
                    _check_storage(array, span)
            return tensor
        except (RuntimeError, TypeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise BufferError(f"PyTorch cannot export the tensor: {reason}") from error

    def allocate(self, like: Any, layout: Layout, dtype: ElementType) -> object:
        # PyTorch allocates, as a tensor that it imported could never be resized.
        torch_dtype = getattr(torch, str(dtype).replace("fnx2", "fn_x2"), None)
        if not isinstance(torch_dtype, torch.dtype):
            raise TypeError(f"PyTorch has no dtype for {dtype}; pass a NumPy array as out")
        try:
            with _past_subclasses():
                return torch.empty_strided(layout.shape, layout.strides, dtype=torch_dtype, device=like.device)
        except RuntimeError as error:
            raise MemoryError(f"PyTorch cannot allocate {dtype} of shape {layout.shape}") from error

    def alias(self, array: Any, tensor: Tensor) -> object:
        return array.as_strided(tensor.shape, tensor.layout.strides)

    def written(self, array: Any) -> None:
        # Autograd would otherwise use the new values in place of those that it saved.
        torch.autograd.graph.increment_version(array)


TORCH = _Torch()
