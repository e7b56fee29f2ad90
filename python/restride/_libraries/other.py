"""Any DLPack producer, or a bare capsule. Results are `restride.Tensor`s."""

from typing import Any

from restride import _core
from restride._core import Tensor
from restride._libraries.base import Library
from restride._libraries.dlpack import import_dlpack


def _is_capsule(kind: type) -> bool:
    return kind.__name__ == "PyCapsule"


class _Other(Library):
    def accepts(self, kind: type) -> bool:
        return hasattr(kind, "__dlpack__") or hasattr(kind, "__dlpack_c_exchange_api__") or _is_capsule(kind)

    def view(self, array: Any) -> Tensor:
        return _core.import_capsule(array, False) if _is_capsule(type(array)) else import_dlpack(array)

    def current_stream(self, array: Any, gpu: int) -> int | None:
        return _core.stream_by_exchange_api(array, gpu)


OTHER = _Other()
