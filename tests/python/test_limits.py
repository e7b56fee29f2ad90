"""Each row of the manual's table of limits: what is at the limit is taken, and what is past it refused."""

import json
import re

import manual
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support import run_python

import restride
from restride._files.formats import read_contents

ROWS = re.findall(r"^\| (.*?) \| (.*?) \|", (manual.ROOT / "docs" / "limits.md").read_text("utf-8"), re.M)


def stated(what):
    """The first number that the table gives for a row."""
    return int(re.search(r"\d[\d,]*", dict(ROWS)[what])[0].replace(",", ""))


def tangled(seed, rank):
    """A view of 2^rank bytes whose strides neither nest nor repeat. It is far larger than its memory."""
    strides = np.random.default_rng(seed).integers(2**55, 2**56, rank)
    return as_strided(np.zeros(1, np.uint8), (2,) * rank, strides.tolist())


def test_rank():
    limit = stated("Rank")
    assert restride.Layout.contiguous([1] * limit).rank == limit
    with pytest.raises(ValueError, match=str(limit)):
        restride.Layout.contiguous([1] * (limit + 1))
    with pytest.raises(ValueError, match=str(limit)):
        restride.rearrange(np.zeros(2), "a -> a" + " 1" * limit)


def test_size_and_span():
    assert restride.Layout.contiguous([2**63 - 1]).size == 2**63 - 1
    for shape, strides in ((2**62, 2), (0, 0)), ((3,), (2**62,)):
        with pytest.raises(ValueError, match="64"):
            restride.Layout(0, shape, strides)
    with pytest.raises(ValueError, match="64"):
        restride.view(as_strided(np.zeros(1, np.uint8), (3,), (2**62,)))


def test_pattern():
    limit = stated("Pattern")
    assert restride.rearrange(np.zeros(2), "a -> a".ljust(limit)).shape == (2,)
    with pytest.raises(ValueError, match=f"the limit is {limit}"):
        restride.rearrange(np.zeros(2), "a -> a".ljust(limit + 1))


def test_work_on_a_destination():
    destination = tangled(0, 30)
    with pytest.raises(ValueError, match=r"may overlap itself .*work limit"):
        restride.explain(np.zeros((), np.uint8), destination)


def test_work_in_overlaps():
    view = tangled(0, 32)
    far = as_strided(view, (2,), (sum(view.strides) // 2,))[1:]
    limit = stated("Work in Python's `overlaps`")
    with pytest.raises(ValueError, match=f"work limit of {limit} "):
        restride.overlaps(view, far)


@pytest.mark.parametrize("draw", [restride.Layout.draw, restride.Layout.to_svg])
def test_drawing(draw):
    limit = stated("`Layout.draw`, `Layout.to_svg`")
    assert str(limit - 1) in draw(restride.Layout.contiguous([limit]))
    with pytest.raises(ValueError, match=f"at most {limit}"):
        draw(restride.Layout.contiguous([limit + 1]))


def test_npy_header(tmp_path):
    def read(length):
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (0,)}".ljust(length)
        (tmp_path / "a.npy").write_bytes(b"\x93NUMPY\x02\x00" + length.to_bytes(4, "little") + header)
        return read_contents(tmp_path / "a.npy")

    limit = stated("`.npy` header") * 1024
    assert read(limit).tensors[0].shape == (0,)
    with pytest.raises(ValueError, match=f"the limit is {limit}"):
        read(limit + 1)


def test_safetensors_header(tmp_path):
    limit = stated("safetensors header")
    with open(tmp_path / "a.safetensors", "wb") as file:
        file.write((limit + 1).to_bytes(8, "little"))
        file.truncate(2 * limit)
    with pytest.raises(ValueError, match=f"the limit is {limit}"):
        read_contents(tmp_path / "a.safetensors")


def many_tensors(count):
    entries = ({"dtype": "F32", "shape": [0, 3], "data_offsets": [0, 0]} for _ in range(count))
    return {f"model.layers.{number}.mlp.down_proj.weight": entry for number, entry in enumerate(entries)}


def much_metadata(count):
    return {"__metadata__": dict.fromkeys(map(str, range(count)), "text"), **many_tensors(1)}


@pytest.mark.parametrize(("describe", "count"), [(many_tensors, 50_000), (much_metadata, 400_000)])
def test_a_large_header_counts_against_the_memory_given_and_warns_if_it_cannot_fit(tmp_path, describe, count):
    source, target = tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    header = json.dumps(describe(count), separators=(",", ":")).encode()
    source.write_bytes(len(header).to_bytes(8, "little") + header)
    with pytest.warns(RuntimeWarning, match=r"a\.safetensors: its header is too large for 1\.0 MiB") as warned:
        restride.convert_file(source, target, permute=(1, 0), memory="1M")
    target.unlink()

    mebibytes = int(re.search(r"up to (\d+)M", str(warned[0].message))[1])
    peak_kibibytes = run_python(f"""
        import restride
        restride.convert_file({str(source)!r}, {str(target)!r}, permute=(1, 0), memory="{mebibytes}M")
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """)
    assert int(peak_kibibytes) < (mebibytes + 150) << 10
