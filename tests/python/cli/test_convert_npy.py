import io
import math
import random
from pathlib import Path

import einops
import ml_dtypes
import numpy as np
import pytest
from support import assert_same_bits
from tensor_files import noise, normal, npy_bytes

import restride


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0, 3), (1, 1), (2, 3, 4)])
@pytest.mark.parametrize("order", "CF")
def test_reads_as_numpy_does(shape, order, version):
    for dtype in ("?", ">f8", "<i2", ">c16", "<U3", "M8[ms]", "g", [("a", "u1"), ("b", ">f4", (2,))]):
        array = noise(shape, dtype).copy(order)
        with open("in.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        restride.convert_file("in.npy", "out.npy", force=True)
        np.save(expected := io.BytesIO(), array.copy("C"))
        assert Path("out.npy").read_bytes() == expected.getvalue()


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("names", [("größe", "b"), ("温度", "\\ü😀'"), [f"field{i}" for i in range(5000)]])
def test_keeps_field_names(names):
    array = noise((3, 2), [(name, "u1") for name in names])
    np.save("in.npy", array)
    restride.convert_file("in.npy", "out.npy", permute=(1, 0))
    assert_same_bits(np.load("out.npy", max_header_size=10**6), array.T)


def test_reads_a_header_from_python_2(run):
    Path("in.npy").write_bytes(npy_bytes("{'descr': '|u1', 'fortran_order': True, 'shape': (2L, 2L), }", b"\1\2\3\4"))
    run("convert", "in.npy", "out.npy")
    assert np.load("out.npy").tolist() == [[1, 3], [2, 4]]


def test_warns_of_bytes_after_the_array(run):
    with open("in.npy", "wb") as file:
        np.save(file, np.arange(3))
        file.write(b"12345")
    assert "ignoring 5 bytes" in run("convert", "in.npy", "out.npy").err
    assert np.load("out.npy").tolist() == [0, 1, 2]


@pytest.fixture
def _tiny_blocks(monkeypatch):
    monkeypatch.setattr("restride._files.convert._MIN_MEMORY", 1)


@pytest.mark.usefixtures("_tiny_blocks")
def test_random_jobs_in_small_blocks():
    rng = random.Random(0)
    for _ in range(150):
        shape = [rng.choice([1, 2, 3, 5, 8, 13]) for _ in range(rng.randrange(5))]
        axes = [axis - rng.choice([0, len(shape)]) for axis in rng.sample(range(len(shape)), len(shape))]
        dtype, to = rng.choice([("u1", None), ("V3", None), (">c16", None), (">i2", "f8"), ("u1", "f4"), ("i4", "i8")])
        array, order = noise(shape, dtype).copy(rng.choice("CF")), rng.choice("CF")
        np.save("in.npy", array)
        memory = 48 + rng.randrange(array.nbytes + 1)
        restride.convert_file("in.npy", "out.npy", permute=axes, order=order, dtype=to, memory=memory, force=True)
        result = np.load("out.npy")
        assert_same_bits(result, array.transpose(axes).astype(to or dtype))
        assert result.flags[order + "_CONTIGUOUS"]


@pytest.mark.usefixtures("_tiny_blocks")
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize(
    ("pattern", "sizes"),
    [
        ("(h p) (w q) c -> (h w) (p q c)", {"p": 3, "q": 2}),
        ("a ... -> (...) 1 a", {}),
        ("a b c -> (c b a)", {}),
        ("(a b) ... -> (b a) ...", {"a": 4}),
    ],
)
def test_patterns_agree_with_einops(pattern, sizes, orders):
    array = noise((12, 10, 7), "u2").copy(orders[0])
    np.save("in.npy", array)
    changed = restride.convert_file("in.npy", "out.npy", rearrange=pattern, sizes=sizes, order=orders[1], memory=300)
    assert_same_bits(np.load("out.npy"), einops.rearrange(array, pattern, **sizes))
    assert changed == ["in"]


def test_options_reach_the_conversion(run):
    array = normal((4, 6)) * 1e5
    np.save("in.npy", array)
    Path("in.npy").rename("IN.NPY")
    options = "--size", "a=2", "--order", "f", "--dtype", "F16", "--saturate", "--memory", "1 MiB"
    assert "1 tensor changed" in run("convert", "IN.NPY", "Out.Npy", "--rearrange", "(a b) c -> c b a", *options).out
    result = np.load("Out.Npy")
    assert_same_bits(result, array.reshape(2, 2, 6).T.clip(-65504, 65504).astype("float16"))
    assert result.flags.f_contiguous


def test_reports_progress():
    np.save("in.npy", noise((1000, 1000), "u2"))
    calls = []
    restride.convert_file("in.npy", "out.npy", dtype="int32", memory="1M", progress=lambda *call: calls.append(call))
    assert len(calls) > 10
    assert calls == sorted(set(calls))
    assert calls[-1] == (4_000_000, 4_000_000)


@pytest.mark.parametrize(
    ("values", "dtype", "to", "count"),
    [
        ([65519, 65520, -1e9, math.inf, math.nan], "f4", "float16", 2),
        ([65519, math.inf, math.nan], ">f8", "float16", 0),
        ([1e300 + 1e300j, 1], ">c16", "complex64", 2),
        ([255.9, 256, -0.9, -1, math.nan, math.inf], "f2", "uint8", 2),
        ([2.0**63, -(2.0**63)], "f4", "int64", 1),
        ([-1, 0, 2**63 - 1], "i8", "uint64", 1),
        ([2**63, 2**63 - 1], "u8", "int64", 1),
        ([70000, 3], "i4", "float16", 1),
        ([70000, 3], "i4", "bool", 0),
    ],
)
def test_counts_the_finite_values_that_overflow(run, values, dtype, to, count):
    np.save("in.npy", np.array(values * 50_000, dtype))
    err = run("convert", "in.npy", "out.npy", "--dtype", to, "--memory", "2M").err
    assert f"'in': {count * 50_000} finite values overflowed {to}" in err if count else err == ""


def test_overflow_is_a_warning_in_python():
    np.save("in.npy", np.array([464, 465, 1000], "f4"))
    with pytest.warns(RuntimeWarning, match=r"2 finite values overflowed float8_e4m3fn \(clamped\)"):
        restride.convert_file("in.npy", "out.safetensors", dtype=ml_dtypes.float8_e4m3fn, saturate=True)


@pytest.mark.parametrize(
    ("dtype", "arguments", "cause"),
    [
        ("f4", "out.npy --dtype bf16", "safetensors"),
        ("f4", "out.npy --dtype float8_e5m2", "safetensors"),
        ("c16", "out.safetensors", "no type for complex128"),
        (">U2", "out.safetensors", "no type for >U2"),
        ("c8", "out.npy --dtype float32", "complex"),
        ("S2", "out.npy --dtype float32", "tensor 'in'"),
        ("f4", "out.safetensors --order F", "row-major"),
        ("f4", "out.npy --permute 2,0,1", "2 axes"),
        ("f4", "out.npy --rearrange a->a", "a->a"),
        ("f4", "out.npz", "out.npz: conversion takes"),
        ("f4", "nowhere/out.npy", "nowhere/out.npy: No such file"),
    ],
)
def test_refuses_what_cannot_be_done(refused, dtype, arguments, cause):
    np.save("in.npy", noise((2, 3), dtype))
    assert cause in refused("convert", "in.npy", *arguments.split())
