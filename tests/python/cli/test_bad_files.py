import os
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
from tensor_files import npy_bytes, safetensors_bytes

from restride._files.formats import read_contents

GIGABYTES = (3 << 30).to_bytes(4, "little")


def npy(shape="(2, 3)", descr="'<f4'", data=bytes(24)):
    return npy_bytes(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}", data)


def checkpoint(data=bytes(8), **changes):
    return safetensors_bytes({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]} | changes}, data)


BAD_NPY = {
    "empty": (b"", "does not begin"),
    "text": (b"1,2,3\n4,5,6\n", "does not begin"),
    "future": (b"\x93NUMPY\x04\x00\0\0\0\0", "version"),
    "cut header": (npy()[:30], "truncated"),
    "cut data": (npy()[:-1], "truncated"),
    "header claims gigabytes": (b"\x93NUMPY\x02\x00" + GIGABYTES + b"{}", "truncated"),
    "long header": (b"\x93NUMPY\x02\x00" + (1 << 20).to_bytes(4, "little") + b" " * (1 << 20), "limit"),
    "shape claims gigabytes": (npy("(100000, 100000)"), "truncated"),
    "negative extent": (npy("(-2, -3)"), "shape"),
    "size overflows": (npy(f"({2**62}, 4)"), "64"),
    "extent overflows": (npy(f"(0, {2**64})"), "shape"),
    "too many axes": (npy(str((1,) * 65)), "64"),
    "bad dtype": (npy(descr="'<x9'"), "malformed"),
    "deep nesting": (npy("(" * 5000), "malformed"),
    "code": (npy("__import__('os').getpid()"), "malformed"),
    "pickle": (npy(descr="'|O'"), "pickled"),
}
BAD_SAFETENSORS = {
    "empty": (b"", "truncated"),
    "cut header": (checkpoint()[:30], "truncated"),
    "cut data": (checkpoint()[:-1], "truncated"),
    "header claims gigabytes": (GIGABYTES + bytes(4) + b"{}", "truncated"),
    "not JSON": (b"\2\0\0\0\0\0\0\0{]", "JSON"),
    "a list": (safetensors_bytes([]), "object"),
    "deep nesting": ((10**5).to_bytes(8, "little") + b"[" * 10**5, "JSON"),
    "extra bytes": (checkpoint(bytes(9)), "no tensor"),
    "gap": (checkpoint(bytes(12), data_offsets=[4, 12]), "starts at"),
    "descending": (checkpoint(data_offsets=[8, 0]), "data_offsets"),
    "shape claims gigabytes": (checkpoint(shape=[10**5, 10**5]), "needs 40000000000 bytes"),
    "negative extent": (checkpoint(shape=[-2, -1]), "shape"),
    "fractional extent": (checkpoint(shape=[2.0]), "shape"),
    "wrong size of a type that only the library knows": (checkpoint(dtype="F8_E8M0"), "safetensors refuses"),
    "bad metadata": (safetensors_bytes({"__metadata__": {"a": 1}}), "metadata"),
}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        pytest.param(f"bad.{suffix}", *case, id=f"{suffix}, {fault}")
        for suffix, cases in (("npy", BAD_NPY), ("safetensors", BAD_SAFETENSORS))
        for fault, case in cases.items()
    ],
)
def test_one_line_names_the_file_and_the_cause(refused, name, content, cause):
    Path(name).write_bytes(content)
    for line in refused("inspect", name), refused("convert", name, "out.npy"):
        assert f"{name}: " in line
        assert cause in line


def test_what_is_not_a_tensor_file(refused):
    os.mkdir("folder.npy")
    os.mkfifo("pipe.npy")
    Path("model.pt").touch()
    Path("text.npz").write_text("hello")
    with zipfile.ZipFile("cut.npz", "w") as archive:
        archive.writestr("a.npy", npy()[:-1])
    assert "missing.npy: No such file" in refused("inspect", "missing.npy")
    assert "regular file" in refused("inspect", "folder.npy")
    assert "regular file" in refused("convert", "pipe.npy", "out.npy")
    assert ".safetensors" in refused("inspect", "model.pt")
    assert "text.npz: it is not a readable zip" in refused("inspect", "text.npz")
    assert "cut.npz: 'a.npy': it is truncated" in refused("inspect", "cut.npz")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.npy", "a.safetensors", "a.npz"])
def test_random_damage_is_read_or_refused_by_name(name):
    np.savez_compressed("a.npz", a=np.arange(6))
    intact = {"a.npy": npy(), "a.safetensors": checkpoint(), "a.npz": Path("a.npz").read_bytes()}[name]
    rng, refusals = random.Random(0), 0
    for _ in range(500):
        damaged = bytearray(intact)
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(len(damaged))] = rng.choice([rng.randrange(256), rng.choice(intact)])
        Path(name).write_bytes(damaged)
        try:
            read_contents(Path(name))
        except (ValueError, OSError) as error:
            assert name in str(error)
            refusals += 1
    assert refusals > 100


def test_a_repeated_tensor_name_is_refused(refused):
    entry = b'"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}'
    header = b"{" + entry + b"," + entry.replace(b"U8", b"I8") + b"}"
    Path("twice.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + b"x")
    assert "repeats the key 'w'" in refused("inspect", "twice.safetensors")


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_cannot_be_decompressed_is_refused(refused, method):
    with zipfile.ZipFile("damaged.npz", "w", method) as archive:
        archive.writestr("a.npy", npy())
    with open("damaged.npz", "r+b") as file:
        file.seek(36)
        file.write(b"\xff" * 24)
    assert "damaged.npz" in refused("inspect", "damaged.npz")


def test_members_are_known_by_their_first_bytes():
    with zipfile.ZipFile("odd.npz", "w") as archive:
        for name, data in {"bare": npy(), "UPPER.NPY": npy(), "notes.txt": b"text"}.items():
            archive.writestr(name, data)
    assert [tensor.name for tensor in read_contents(Path("odd.npz")).tensors] == ["bare", "UPPER.NPY"]


def test_a_second_array_is_not_lost_by_converting_in_place(run):
    Path("two.npy").write_bytes(npy() * 2)
    assert "would lose" in run("convert", "two.npy", "two.npy", "--force", status=1).err
    assert Path("two.npy").read_bytes() == npy() * 2
