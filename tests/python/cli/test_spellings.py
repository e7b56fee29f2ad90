"""Less usual ways to ask for a conversion, and to start the command."""

import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

import restride

VALUES = np.arange(6.0).reshape(2, 3)


@pytest.fixture(autouse=True)
def _with_a_file(_in_an_empty_folder):
    np.save("in.npy", VALUES)


def test_convert_file_takes_what_copy_takes():
    restride.convert_file("in.npy", "out.npy", permute=reversed(range(2)), order="f", memory=1e9)
    result = np.load("out.npy")
    assert result.flags.f_contiguous
    assert np.array_equal(result, VALUES.T)


def test_an_empty_list_of_tensors_does_not_select_all():
    with pytest.raises(ValueError, match="selects nothing"):
        restride.convert_file("in.npy", "out.npy", tensors=[], dtype="float16")


def test_an_axis_is_read_alike_in_the_pattern_and_its_size(run):
    axis = "\N{MICRO SIGN}"  # Normalising turns it into the Greek letter.
    run("convert", "in.npy", "out.npy", "--rearrange", f"a ({axis} b) -> {axis} a b", "--size", f"{axis}=3")
    assert np.array_equal(np.load("out.npy"), VALUES.T[..., None])


def test_files_may_stand_on_both_sides_of_an_option(run):
    np.save("inspect.npy", VALUES)
    np.save("-.npy", VALUES)
    assert run("inspect", "in.npy", "--json", "inspect.npy") == run("inspect", "--json", "in.npy", "inspect.npy")
    assert "-.npy: 1 tensor" in run("inspect", "--", "-.npy").out


@pytest.mark.parametrize(("glob", "selected"), [("*.weight\r", ["a.weight"]), (" b ", ["b"]), ("b ", ["b "])])
def test_spaces_around_a_glob_count_only_if_a_name_has_them(glob, selected):
    save_file(dict.fromkeys(["a.weight", "b", "b "], VALUES), "in.safetensors")
    assert restride.convert_file("in.safetensors", "out.safetensors", tensors=glob, dtype="float16") == selected


def test_errors_speak_of_what_was_typed(refused):
    assert "to or from float8_e4m3;" in refused("convert", "in.npy", "out.npy", "--dtype", "float8_e4m3", status=2)
    assert str(2**62) in refused("explain", "--shape", "3,1", "--strides", f"1,{2**62}")


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_stream_does_not_fail_the_job(run, stream):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, stream, None)
        run("convert", "in.npy", "out.npy")
    assert np.array_equal(np.load("out.npy"), VALUES)
