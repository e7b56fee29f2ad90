"""Which of a file's tensors a conversion changes."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from restride._files.contents import StoredTensor


def _matching(tensors: Sequence[StoredTensor], glob: str) -> set[str]:
    # A name may itself hold brackets, stars or outer spaces. Only where none does are the spaces taken for strays.
    names = {tensor.name for tensor in tensors if tensor.name == glob or fnmatchcase(tensor.name, glob)}
    return names if names or glob == glob.strip() else _matching(tensors, glob.strip())


def some_names(tensors: Sequence[StoredTensor]) -> str:
    """A few names for a message."""
    shown = 3
    rest = f" and {len(tensors) - shown} more" if len(tensors) > shown else ""
    return ", ".join(repr(tensor.name) for tensor in tensors[:shown]) + rest


@dataclass(frozen=True)
class Selection:
    globs: Sequence[str]
    excluded: Sequence[str]
    rank: int | None

    def __bool__(self) -> bool:
        """False if the caller selected nothing, which means everything."""
        return bool(self.globs or self.excluded) or self.rank is not None

    def apply(self, tensors: Sequence[StoredTensor]) -> list[StoredTensor]:
        matches = {glob: _matching(tensors, glob) for glob in (*self.globs, *self.excluded)}
        chosen = [
            tensor
            for tensor in tensors
            if (not self.globs or any(tensor.name in matches[glob] for glob in self.globs))
            and not any(tensor.name in matches[glob] for glob in self.excluded)
            and self.rank in (None, len(tensor.shape))
        ]
        if self and not chosen:
            raise ValueError(f"the selection matches no tensor; the file has {some_names(tensors) or 'none'}")
        for glob, names in matches.items():
            if not names:
                warnings.warn(f"no tensor matches {glob!r}", stacklevel=2)
        return chosen
