"""Makes and reads the tests' files, without restride."""

import json
from pathlib import Path

import numpy as np
import safetensors
from support import random_array


def noise(shape, dtype):
    return random_array(np.random.default_rng([len(shape), *shape]), shape, dtype)


def normal(shape, dtype="float32"):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape).astype(dtype)


def safetensors_bytes(header, data=b""):
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text + data


def save_raw(path, tensors, metadata=None):
    """Writes `{name: (dtype's name, shape, bytes)}` in the order given, which the library would not keep."""
    header, data = {} if metadata is None else {"__metadata__": metadata}, b""
    for name, (dtype, shape, values) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(values)]}
        data += values
    Path(path).write_bytes(safetensors_bytes(header, data))


def load_raw(path):
    """What `save_raw` takes, as the library reads it."""
    tensors = safetensors.deserialize(Path(path).read_bytes())
    return {name: (tensor["dtype"], tensor["shape"], bytes(tensor["data"])) for name, tensor in tensors}


def npy_bytes(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data
