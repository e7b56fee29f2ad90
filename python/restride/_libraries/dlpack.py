"""How to ask a DLPack producer for its memory."""

import contextlib
from typing import Any

from restride import _core
from restride._core import Tensor

# Each device's name for its default stream, by DLPack's device code. Other devices take no stream.
_DEFAULT_STREAMS = {2: 1, 10: 0, 13: 1}  # CUDA, ROCm, CUDA managed


def request_capsule(array: Any, stream: object = None) -> object:
    """Asks a producer for its own memory, ready for use on `stream`, or else on the device's default stream."""
    if stream is None and hasattr(array, "__dlpack_device__"):
        stream = _DEFAULT_STREAMS.get(array.__dlpack_device__()[0])
    keywords = {} if stream is None else {"stream": stream}
    # A producer raises TypeError for a keyword that it predates.
    with contextlib.suppress(TypeError):
        return array.__dlpack__(**keywords, max_version=_core.DLPACK_VERSION, copy=False)
    with contextlib.suppress(TypeError):
        return array.__dlpack__(**keywords, max_version=_core.DLPACK_VERSION)
    return array.__dlpack__(**keywords)


def import_dlpack(array: Any, *, readonly: bool = False, stream: int | None = None) -> Tensor:
    """Views a producer's memory, by the C exchange API where its type has one: that is ten times as fast."""
    tensor = _core.import_by_exchange_api(array, readonly)
    return _core.import_capsule(request_capsule(array, stream), readonly) if tensor is None else tensor
