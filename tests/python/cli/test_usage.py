import re
import shlex

import numpy as np
import pytest
from safetensors.numpy import save_file
from tensor_files import normal

import restride
from restride._files.sizes import parse_size
from restride.cli import _bench
from restride.cli._arguments import element_type, integers


@pytest.mark.parametrize(
    "shape", ["2,3,4", "2x3x4", "2 X 3 X 4", "(2, 3, 4)", "[2 3 4]", " 2,3,4, ", "2\u00d73\u00d74", "2\uff0c3\uff0c4"]
)
def test_shapes_as_people_type_them(run, shape):
    expected = restride.explain(np.empty((2, 3, 4), "float32").transpose(2, 0, 1))
    assert run("explain", "--shape", shape, "--permute", "-1,0,1").out.rstrip() == expected.rstrip()


@pytest.mark.parametrize(
    ("text", "values"),
    [("()", ()), ("5", (5,)), ("(5,)", (5,)), ("0x3", (0, 3)), ("torch.Size([1_000, 2])", (1000, 2))],
)
def test_lists_of_integers(text, values):
    assert integers(text) == values


@pytest.mark.parametrize(
    ("text", "size"),
    [("4096", 4096), ("256M", 1 << 28), ("256 mib", 1 << 28), ("2Gi", 1 << 31), ("1.5g", 3 << 29), ("2MB", 2_000_000)],
)
def test_amounts_of_memory(text, size):
    assert parse_size(text) == size


def test_explain_takes_strides_and_any_spelling_of_a_dtype(run):
    expected = restride.explain(restride.copy(np.zeros((40, 100), "u1"), dtype="bf16")[::-1, ::2], dtype="float32")
    for dtype in "bf16", "bfloat16", "BF16":
        out = run("explain", "--shape", "40x50", "--strides", "-100,2", "--dtype", dtype, "--to", "F32").out
        assert out.rstrip() == expected.rstrip()


def test_a_dtype_that_could_be_bits_or_bytes_is_refused():
    assert element_type("U8") == np.uint8
    with pytest.raises(ValueError, match="uint8 or uint64"):
        element_type("u8")


def test_explain_needs_no_memory(run):
    assert "3000000" in run("explain", "--shape", "3000000x2000000", "--permute", "1,0").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "COMMAND"),
        ("convert a.npy", "OUT"),
        ("convert a.npy b.npy --permute 1,0 --permute 1,0", "more than once"),
        ("convert a.npy b.npy --permute 0,0", "not a permutation"),
        ("convert a.npy b.npy --permute 1,2", "not a permutation"),
        ("convert a.npy b.npy --permute 2 1 0", "as in 2,1,0"),
        ("convert a.npy b.npy --permute 0 --rearrange a->a", "not allowed"),
        ("convert a.npy b.npy --size a=2", "--rearrange"),
        ("convert a.npy b.npy --rearrange a->a --size a", "NAME=N"),
        ("convert a.npy b.npy --rearrange a->a --size a=1 --size a=2", "more than once"),
        ("convert a.npy b.npy --rearrange a", "'->'"),
        ("convert a.npy b.npy --rearrange (a->a", "has no ')'"),
        ("convert a.npy b.npy --rearrange a->b", "only on the left"),
        ("convert a.npy b.npy --rearrange a->a --size b=2", "'b', which is no axis"),
        ("convert a.npy b.npy c.npy", "c.npy"),
        ("inspect a.npy --yaml", "--yaml (see `restride inspect --help`)"),
        ("convert a.npy b.npy --dtype float17", "float17"),
        ("convert a.npy b.npy --memory lots", "256M"),
        ("convert a.npy b.npy --memory 0", "256M"),
        ("convert a.npy b.npy --order K", "--order"),
        ("convert a.npy b.npy --rank -1", "--rank"),
        ("explain --shape 2,,3", "2,3,4"),
        ("explain --shape 1,024x3", "2,3,4"),
        ("explain --shape 1,024", "2,3,4"),
        ("explain --shape 2,-3", "negative"),
        ("explain --shape 99999999999999999999", "64 bits"),
        ("explain --shape 2,3 --strides 1", "2 axes"),
        ("explain --shape 2,3 --permute 2,0,1", "2 axes"),
    ],
)
def test_bad_usage(refused, arguments, cause):
    assert cause in refused(*arguments.split(), status=2)


def test_bench_prints_a_row_for_each_case(run, monkeypatch):
    monkeypatch.setattr(_bench, "_SECONDS", 0)
    monkeypatch.setattr(_bench, "_CASES", [c._replace(shape=[min(n, 9) for n in c.shape]) for c in _bench._CASES])
    _, heading, *rows = run("bench").out.splitlines()
    assert heading.split()[2:5] == ["restride", "NumPy", "memcpy"]
    assert [row.count(" ms") for row in rows] == [3] * len(_bench._CASES)


def test_the_examples_in_the_help_run(run):
    for name in "volume", "fortran", "frames":
        np.save(name, normal((2, 8, 12)).copy("F"))
    for name in "model", "resnet":
        save_file({"transformer.wte.weight": normal((3, 2)), "conv": normal((2, 3, 4, 5))}, f"{name}.safetensors")
    texts = [run(*command, "--help").out for command in ([], ["inspect"], ["convert"], ["explain"])]
    examples = re.findall(r"^  restride (\w+ .*)$", "".join(texts), re.MULTILINE)
    assert len(examples) > 10
    for command, *arguments in map(shlex.split, examples):
        run(command, *arguments, *["--force"] * (command == "convert"))
