"""Patterns that have been read before: a program uses the same few again and again."""

import functools

from restride import _core

recall_axes = functools.lru_cache(maxsize=256)(_core.pattern_axes)
