"""JAX's arrays, in and out."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from import_paths import IMPORT_PATHS
from support import assert_same_bits, random_array, run_python

import restride
from restride._libraries.jax import JAX


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int32", "float16", "bfloat16", "float32", "complex64", "float8_e4m3fn", "float8_e5m2"]
)
def test_copies_and_round_trips(rng, name):
    host = random_array(rng, (5, 7), np.uint8) > 127 if name == "bool" else random_array(rng, (5, 7), jnp.dtype(name))
    src = jnp.array(host)
    result = restride.copy(src)
    assert isinstance(result, jax.Array) and result.unsafe_buffer_pointer() != src.unsafe_buffer_pointer()
    assert result.unsafe_buffer_pointer() % 64 == 0
    assert_same_bits(np.asarray(result), host)
    assert restride.ascontiguous(src) is src
    back = jnp.from_dlpack(restride.from_dlpack(src))
    assert (back.unsafe_buffer_pointer(), back.dtype) == (src.unsafe_buffer_pointer(), src.dtype)


def test_rearrange_gives_a_jax_array():
    result = restride.rearrange(jnp.arange(6), "(a b) -> b a", a=2)
    assert isinstance(result, jax.Array) and result.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_jax_adopts_a_result_without_copying_it(monkeypatch):
    filled, publish = [], JAX.publish
    monkeypatch.setattr(JAX, "publish", lambda result, like: filled.append(result) or publish(result, like))
    result = restride.copy(jnp.arange(1000), dtype=jnp.bfloat16)
    assert result.dtype == jnp.bfloat16 and result.unsafe_buffer_pointer() == filled[0].ctypes.data


@pytest.mark.parametrize("shape", [(), (0, 3), (1,), (3, 5)])
def test_jax_can_allocate_the_result_as_it_does_on_a_gpu(monkeypatch, rng, shape):
    monkeypatch.setattr("restride._libraries.jax._is_on_host", lambda array: False)
    hosts = [random_array(rng, shape, np.int16) for _ in range(3)]
    sources = [jnp.array(host) for host in hosts]
    results = [restride.copy(src) for src in sources]
    results.append(jax.jit(lambda: restride.copy(sources[0]))())
    for result, host in zip(results, [*hosts, hosts[0]], strict=True):
        assert isinstance(result, jax.Array) and not result.committed
        assert_same_bits(np.asarray(result), host)
    assert not jnp.zeros(shape, np.int16).any()  # No constant that JAX keeps was written to.


def test_what_came_by_a_legacy_capsule_may_leave_by_one():
    tensor = restride.view(jnp.arange(4))[1:]
    assert tensor.readonly and np.asarray(restride.view(tensor.__dlpack__())).tolist() == [1, 2, 3]


def test_arrays_are_read_only():
    array = jnp.zeros(3)
    for out in (array, restride.view(array)[::-1], restride.from_dlpack(array), np.from_dlpack(restride.view(array))):
        with pytest.raises(ValueError, match="read-only"):
            restride.copy(np.float32(1), out)
    with pytest.raises(ValueError, match="read-only"):
        restride.permute_inplace(array, (0,))
    assert not array.any()


def test_results_that_jax_would_change_are_refused():
    src = jnp.ones((2, 3))
    with pytest.raises(TypeError, match=r"copy: JAX would narrow float64 to float32; set jax_enable_x64"):
        restride.copy(src, dtype="float64")
    with pytest.raises(TypeError, match="big-endian"):
        restride.copy(src, dtype=">f4")
    for order in ("F", (1, 0)):
        with pytest.raises(ValueError, match="JAX arrays are row-major"):
            restride.ascontiguous(src, order)
    assert restride.copy(src, np.empty((2, 3), order="F")).sum() == 6
    with jax.enable_x64(True):
        assert restride.copy(src, dtype=jnp.int64, order="K").dtype == np.int64


@pytest.mark.parametrize("path", IMPORT_PATHS)
def test_arrays_without_memory_are_refused(path):
    with pytest.raises(TypeError, match="traced"):
        jax.jit(IMPORT_PATHS[path])(jnp.ones(2))
    deleted = jnp.ones(2)
    deleted.delete()
    with pytest.raises(BufferError, match="deleted or donated"):
        IMPORT_PATHS[path](deleted)


def test_a_view_survives_the_donation_of_its_array():
    array = jnp.arange(1000.0)
    tensor = restride.view(array)
    jax.jit(lambda x: x + 1, donate_argnums=0)(array).block_until_ready()
    assert np.asarray(tensor).tolist() == list(range(1000))


def test_a_result_is_on_the_device_of_its_source():
    code = """
        import jax, numpy as np, pytest, restride
        first, second = jax.devices("cpu")
        result = restride.copy(jax.device_put(np.arange(4), second))
        print(result.device == second, result.committed, restride.copy(jax.numpy.arange(4)).committed)
        sharding = jax.NamedSharding(jax.sharding.Mesh([first, second], "x"), jax.P("x"))
        pytest.raises(BufferError, restride.copy, jax.device_put(np.arange(4), sharding))
    """
    assert run_python(code, JAX_NUM_CPU_DEVICES="2") == "True True False"
