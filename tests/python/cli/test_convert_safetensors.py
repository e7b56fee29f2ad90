import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import assert_same_bits
from tensor_files import load_raw, noise, normal, save_raw

import restride

METADATA = {"format": "pt", "note": "größe\n"}
MODEL = {
    "conv1.weight": normal((4, 3, 5, 2)),
    "conv2.weight": normal((2, 4, 1, 3), "float64"),
    "conv2.bias": normal((3,)),
    "fc[0]": normal((3, 7)),
    "steps": np.array(2**40),
    "mask": np.array([True, False, True]),
    "empty": normal((0, 2)),
}
FLOAT8 = {"w": ("F8_E4M3", [2], b"\x38\x40"), "w_scale": ("F32", [], normal(()).tobytes())}


@pytest.fixture
def convert_model(run):
    """Converts MODEL, and checks that the result is MODEL with these changes."""
    save_file(MODEL, "in.safetensors", METADATA)

    def convert_model(options, changes):
        outcome = run("convert", "in.safetensors", "out.safetensors", *options.split())
        result = load_file("out.safetensors")
        assert result.keys() == MODEL.keys()
        for name, array in MODEL.items():
            assert_same_bits(result[name], changes[name](array) if name in changes else array)
        assert safe_open("out.safetensors", "numpy").metadata() == METADATA
        return outcome

    return convert_model


def half(array):
    return array.astype("float16")


def test_without_options_nothing_changes(convert_model):
    assert "0 tensors changed" in convert_model("", {}).out


def test_a_dtype_alone_changes_only_floats(convert_model):
    floats = [name for name, array in MODEL.items() if array.dtype.kind == "f"]
    assert convert_model("--dtype float16", dict.fromkeys(floats, half)).err == ""


def test_selects_by_rank(convert_model):
    changes = dict.fromkeys(["conv1.weight", "conv2.weight"], lambda array: half(array.transpose(0, 2, 3, 1)))
    assert "2 tensors changed" in convert_model("--rank 4 --permute 0,2,3,1 --dtype float16", changes).out


def test_selects_by_name(convert_model):
    options = "--tensors conv* --tensors fc[0] --tensors mask --exclude *.bias --exclude conv1* --dtype f16"
    convert_model(options, dict.fromkeys(["conv2.weight", "fc[0]", "mask"], half))


def test_warns_of_selections_that_may_be_mistakes(convert_model):
    err = convert_model("--rank 1 --exclude bias --dtype f16", {"conv2.bias": half}).err
    assert "no tensor matches 'bias'" in err
    assert "not floats: 'mask'" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("out.safetensors --tensors conv* --permute 0,2,3,1", "'conv2.bias': it has 1 axes"),
        ("out.safetensors --permute 1,0", "--rank"),
        ("out.safetensors --tensors nothing", "matches no tensor"),
        ("out.safetensors --rank 3", "matches no tensor"),
        ("out.safetensors --exclude *", "matches no tensor"),
        ("out.npy", "one tensor, not 7"),
        ("out.npy --rank 4", "one tensor, not 2"),
    ],
)
def test_refuses_a_bad_selection(refused, arguments, cause):
    save_file(MODEL, "in.safetensors")
    assert cause in refused("convert", "in.safetensors", *arguments.split())


def test_extracts_one_tensor_to_npy():
    save_file(MODEL, "in.safetensors")
    restride.convert_file("in.safetensors", "out.npy", tensors="conv1.*", permute=[3, 0, 1, 2], order="F")
    assert_same_bits(np.load("out.npy"), MODEL["conv1.weight"].transpose(3, 0, 1, 2))


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", ">u4", "<f2", ">f8", ">c8"])
def test_a_npy_becomes_a_row_major_little_endian_tensor_named_after_it(dtype):
    array = (np.abs(normal((3, 4, 5))) * 50).astype(dtype, order="F")
    np.save("scan.v2.npy", array)
    restride.convert_file("scan.v2.npy", "out.SafeTensors")
    ((name, result),) = load_file("out.SafeTensors").items()
    assert name == "scan.v2"
    assert_same_bits(result, array.astype(array.dtype.newbyteorder("<")))


def test_bfloat16_goes_to_safetensors_and_back_only_as_a_wider_type(run, refused):
    np.save("w.npy", array := normal((5, 3)))
    run("convert", "w.npy", "w.safetensors", "--dtype", "BF16")
    rounded = array.astype(ml_dtypes.bfloat16)
    assert load_raw("w.safetensors") == {"w": ("BF16", [5, 3], rounded.tobytes())}
    assert "safetensors" in refused("convert", "w.safetensors", "back.npy")
    run("convert", "w.safetensors", "back.npy", "--dtype", "float32")
    assert_same_bits(np.load("back.npy"), rounded.astype("float32"))


def test_reads_misaligned_data_and_writes_it_aligned(run):
    wide = noise((2, 3), "f4")
    tensors = {"a": ("F16", [], b"12"), "b": ("F32", [2, 3], wide.tobytes()), "c": ("U8", [1], b"3")}
    tensors["d"] = ("I64", [1], b"12345678")
    save_raw("in.safetensors", tensors)
    run("convert", "in.safetensors", "out.safetensors", "--rank", "2", "--permute", "1,0")
    assert load_raw("out.safetensors") == tensors | {"b": ("F32", [3, 2], wide.T.tobytes())}
    listed = json.loads(run("inspect", "out.safetensors", "--json").out)
    start = 8 + int.from_bytes(Path("out.safetensors").read_bytes()[:8], "little")
    assert start % 8 == 0
    assert {tensor["name"]: tensor["offset"] - start for tensor in listed} == {"d": 0, "b": 8, "a": 32, "c": 34}


def test_float8_needs_a_selection(run, refused):
    save_raw("in.safetensors", FLOAT8)
    assert "scales" in refused("convert", "in.safetensors", "out.safetensors", "--dtype", "bf16")
    run("convert", "in.safetensors", "out.safetensors", "--dtype", "float16", "--exclude", "*_scale")
    assert load_raw("out.safetensors") == FLOAT8 | {"w": ("F16", [2], np.array([1, 2], "f2").tobytes())}


def test_unknown_dtypes_pass_through(run, refused):
    tensors = {"packed": ("F4", [2, 3], b"abc"), "plain": ("U8", [2, 2], b"1234")}
    save_raw("in.safetensors", tensors)
    assert "'packed'; left unchanged" in run("convert", "in.safetensors", "out.safetensors", "--permute", "1,0").err
    assert load_raw("out.safetensors") == tensors | {"plain": ("U8", [2, 2], b"1324")}
    assert "'F4'" in refused("convert", "in.safetensors", "out.npy", "--tensors", "packed")
    assert "does not know" in refused("convert", "in.safetensors", "out.npy", "--tensors", "packed", "--dtype", "f32")


def test_a_dtype_newer_than_the_library_passes_through(run):
    save_raw("in.safetensors", {"new": ("Q3_FUTURE", [8], b"abc"), "w": ("F32", [1], np.float32(1).tobytes())})
    run("convert", "in.safetensors", "out.safetensors", "--dtype", "float16")
    result = Path("out.safetensors").read_bytes()
    assert b'"new":{"dtype":"Q3_FUTURE","shape":[8],"data_offsets":[2,5]}' in result
    assert result.endswith(np.float16(1).tobytes() + b"abc")


def test_overflow_is_reported_for_each_tensor(run):
    save_file({"a": np.float32([1e9, 1e9]), "b": np.float32([1, np.inf]), "c": np.float32([-1e9])}, "in.safetensors")
    first, second = run("convert", "in.safetensors", "out.safetensors", "--dtype", "float16").err.splitlines()
    assert "'a': 2 finite values" in first
    assert "'c': 1 finite value " in second
