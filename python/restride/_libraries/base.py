"""What the extension asks of an array library."""

from abc import ABC, abstractmethod
from typing import Any

from restride._core import ElementType, Layout, Tensor


class Library(ABC):
    """Errors give the cause and its remedy; the extension adds the operation's name."""

    @abstractmethod
    def view(self, array: Any) -> Tensor:
        """Views `array`, or refuses it where its memory is not its whole meaning."""

    def allocate(self, like: Any, layout: Layout, dtype: ElementType) -> tuple[object, Tensor] | None:
        """A new array on the device of `like`, dense and 64-byte aligned, and a writable view of it.

        None if the library cannot allocate: its results are then `Tensor`s.
        """
        return None

    def current_stream(self, array: Any, gpu: int) -> int | None:
        """The CUDA stream on which the library would now use `array` and reuse its memory; None if it names none.

        All arrays of one type must give the same answer, as a copy may ask for only one of them.
        """
        return None

    def is_pinned(self, array: Any) -> bool:
        """Whether a GPU's streams can reach the array, though its view says only that it is on the CPU."""
        return False

    def publish(self, result: Any, like: Any) -> object:
        """Turns the array from `allocate`, now filled, into what the caller gets."""
        return result

    def alias(self, array: Any, tensor: Tensor) -> object:
        """Presents `tensor`, which is dense and starts at the lowest address of `array`, as the same kind of array."""
        return tensor

    def written(self, array: Any) -> None:  # noqa: B027 (most libraries need not know)
        """Reports a write to the memory of `array`."""
