"""These tests run on a GPU; or on the emulator, if RESTRIDE_EMULATED_MODULE names an extension that links it."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

if path := os.environ.get("RESTRIDE_EMULATED_MODULE"):
    assert "restride" not in sys.modules, "run the emulated tests by themselves"
    spec = importlib.util.spec_from_file_location("restride._core", path)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    sys.path.insert(0, str(Path(__file__).with_name("emulated")))

import gpu_libraries

# JAX would take most of the memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def library_fixture(*names):
    return pytest.fixture(params=names)(lambda request: gpu_libraries.load(request.param))


library = library_fixture("torch", "cupy", "jax", "plain", "exchanging")
writable = library_fixture("torch", "cupy", "plain", "exchanging")
# Those whose current stream restride can know, and a second of any kind.
streamed = library_fixture("torch", "cupy", "exchanging")
other = library_fixture("torch", "cupy", "plain", "exchanging")
