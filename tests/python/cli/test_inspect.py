import json
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_bits
from tensor_files import noise, save_raw


def test_json_has_one_object_for_each_tensor_of_each_file(run):
    np.save("volume.npy", noise((2, 3, 4), ">f4").copy("F"))
    save_raw("m.SAFETENSORS", {"a": ("BF16", [], b"12"), "b": ("F32", [1, 2], bytes(8)), "c": ("F4", [2], b"1")})
    volume, *model = json.loads(run("inspect", "volume.npy", "m.SAFETENSORS", "--json").out)
    assert volume == {
        "file": "volume.npy",
        "name": "volume",
        "dtype": "float32",
        "byte_order": "big",
        "shape": [2, 3, 4],
        "strides": [1, 2, 6],
        "order": "F",
        "offset": 128,
        "alignment": 128,
        "bytes": 96,
    }
    summary = [(tensor["name"], tensor["dtype"], tensor["shape"], tensor["strides"]) for tensor in model]
    assert summary == [("a", "bfloat16", [], []), ("b", "float32", [1, 2], [2, 1]), ("c", "F4", [2], [1])]
    assert model[1]["alignment"] == 2


def test_the_table(run):
    np.save("volume.npy", noise((20, 30), ">i2"))
    assert run("inspect", "volume.npy").out == (
        "volume.npy: 1 tensor, 1.2 KiB\n"
        "name    dtype               shape     strides  order  alignment  bytes\n"
        "volume  int16 (big-endian)  (20, 30)  (30, 1)  C            128   1200\n"
    )


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(run, save):
    arrays = {"first": noise((2, 3), "u2"), "second": noise((5,), "f8")}
    save("all.npz", **arrays, objects=np.array([{}]))
    outcome = run("inspect", "all.npz", "--json")
    assert "skipping 'objects.npy'" in outcome.err
    for tensor, (name, array) in zip(json.loads(outcome.out), arrays.items(), strict=True):
        assert (tensor["name"], tensor["dtype"], tensor["shape"]) == (name, array.dtype, list(array.shape))
        if save is np.savez:
            assert_same_bits(np.fromfile("all.npz", array.dtype, array.size, offset=tensor["offset"]), array.ravel())
        else:
            assert tensor["offset"] is None


def test_names_and_metadata_are_only_text(run):
    name = "[red]größe[/red] :smile: \x1b[2J\x9b\u202e\n" + "long" * 50
    save_raw("m.safetensors", {name: ("U8", [1], b"1")}, {"[b]": "\x1b]0;title\x07"})
    out = run("inspect", "m.safetensors").out
    assert r"[red]größe[/red] :smile: \x1b[2J\x9b\u202e\n" + "long" * 50 in out
    assert r"metadata [b]: \x1b]0;title\x07" in out
    assert json.loads(run("inspect", "m.safetensors", "--json").out)[0]["name"] == name
    assert "\x1b" not in run("convert", "m.safetensors", "out.npy", "--permute", "1,0", status=1).err


def test_a_bad_file_does_not_hide_the_others(run):
    np.save("good.npy", np.arange(3))
    Path("bad.npy").touch()
    outcome = run("inspect", "bad.npy", "good.npy", status=1)
    assert "bad.npy" in outcome.err
    assert "good.npy: 1 tensor" in outcome.out
