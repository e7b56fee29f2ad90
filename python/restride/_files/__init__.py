"""Tensor files of any size.

`formats` reads a file's header into `contents`; `recipe` decides the `change` to each tensor; `transfer` moves the
data in `blocks` that fit in memory, into an `output` that appears whole or not at all. `convert` runs them in turn.
"""
