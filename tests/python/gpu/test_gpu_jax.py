"""What only JAX has on a GPU."""

import gpu_libraries
import numpy as np
import pytest

import restride


@pytest.fixture
def jax():
    return gpu_libraries.load("jax").module


def test_a_source_may_be_unfinished_and_is_free_to_go(jax):
    @jax.jit
    def count_slowly(start):
        return jax.lax.fori_loop(0, 2000, lambda _, values: values + 1, jax.numpy.full((1000, 1000), start))

    results = [restride.rearrange(count_slowly(turn), "a b -> b a") + 1 for turn in range(4)]
    for turn, result in enumerate(results):
        assert (np.asarray(result) == turn + 2001).all()


def test_its_rules_hold_there_too(jax):
    device = jax.devices()[0]
    src = jax.device_put(np.arange(6, dtype="f4").reshape(2, 3), device)
    result = restride.copy(src, dtype=jax.numpy.bfloat16)
    assert result.device == device and result.committed and result.tolist() == src.tolist()
    with pytest.raises(ValueError, match="read-only"):
        restride.copy(src, result)
    with pytest.raises(ValueError, match="row-major"):
        restride.copy(src, order="F")
