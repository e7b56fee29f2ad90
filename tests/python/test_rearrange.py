"""`rearrange` against einops, and `permute_inplace` against NumPy."""

import math

import einops
import numpy as np
import pytest
from support import address, assert_same_bits, random_array, random_shape, random_strided

import restride


def random_groups(rng, names, *, ellipsis_in_group):
    """The names in a random order and grouping, with some unit axes among them."""
    groups = []
    for name in map(str, rng.permutation(names)):
        joinable = groups and (ellipsis_in_group or "..." not in (name, *groups[-1]))
        if joinable and rng.random() < 0.4:
            groups[-1].append(name)
        else:
            groups.append([name])
    for _ in range(rng.integers(3)):
        groups.insert(rng.integers(len(groups) + 1), [])
    return groups


def spell(rng, groups):
    def spell_group(group):
        if len(group) <= 1 and (group == ["..."] or rng.random() < 0.7):
            return group[0] if group else "1"
        return f"({' '.join(group)})"

    return " ".join(map(spell_group, groups))


def test_random_patterns_agree_with_einops(rng):
    for _ in range(1000):
        names = rng.permutation(["b", "h", "w", "c", "p1", "head_dim", "λ"])[: rng.integers(7)]
        extents = {str(name): int(rng.integers(1, 5)) for name in names}
        names = [*extents, *["..."] * int(rng.random() < 0.4)]
        left = random_groups(rng, names, ellipsis_in_group=False)
        pattern = f"{spell(rng, left)} -> {spell(rng, random_groups(rng, names, ellipsis_in_group=True))}"
        shape, sizes = [], {}
        for group in left:
            if group == ["..."]:
                shape += random_shape(rng, 2, 3)
            else:
                shape.append(math.prod(extents[name] for name in group))
                sizes |= {name: extents[name] for name in rng.permutation(group).tolist()[rng.integers(2) :]}
        _, src = random_strided(rng, shape, rng.choice(["u1", "f4", "S3"]))
        expected = np.asarray(einops.rearrange(src, pattern, **sizes))

        result = restride.rearrange(src, pattern, **sizes)
        assert_same_bits(result, expected)
        assert result.flags.c_contiguous and not np.shares_memory(result, src)
        _, out = random_strided(rng, expected.shape, src.dtype)
        assert restride.rearrange(src, pattern, out=out, **sizes) is out
        assert_same_bits(out, expected)


def test_copys_keywords_apply_to_the_result():
    src = np.arange(12, dtype=np.uint8).reshape(2, 6)
    result = restride.rearrange(
        src,
        "n (w c) -> c (n w)",
        c=3,
        dtype="int8",
        order="F",
        scale=[[1], [2], [50]],
        shift=1,
        saturate=True,
        threads=1,
    )
    assert result.tolist() == [[1, 4, 7, 10], [3, 9, 15, 21], [101, 127, 127, 127]]
    assert result.dtype == np.int8 and result.flags.f_contiguous


def test_an_axis_may_have_the_name_of_an_argument():
    pattern = "(out scale src pattern) -> pattern src scale out"
    assert restride.rearrange(np.zeros(24), pattern, out=1, scale=2, src=3, pattern=4).shape == (4, 3, 2, 1)


@pytest.mark.parametrize(
    ("pattern", "keywords", "error", "message"),
    [
        ("(a b) c -> a b c", {"a": 4}, ValueError, r'"\(a b\) c -> a b c" on shape \(6, 2\)'),
        ("a b -> a", {}, ValueError, "'b'"),
        ("a b -> b a\0", {}, ValueError, "rearrange"),
        ("a b -> b a", {"c": 1}, TypeError, "has no axis 'c'"),
        ("a b -> b a", {"a": 6.0}, TypeError, "a: 6.0 is not an integer"),
        ("a b -> b a", {"out": np.zeros((6, 2))}, ValueError, r"\(2, 6\)"),
        (None, {}, TypeError, "pattern: None is not a string"),
    ],
)
def test_bad_patterns(pattern, keywords, error, message):
    with pytest.raises(error, match=message):
        restride.rearrange(np.zeros((6, 2)), pattern, **keywords)


@pytest.mark.parametrize("dtype", ["u1", ">f4", "M8[s]", "S3"])
@pytest.mark.parametrize("wrap", [np.asarray, restride.view])
def test_permute_inplace_of_any_dense_array(rng, dtype, wrap):
    for _ in range(50):
        storage = random_array(rng, random_shape(rng, 5), dtype)
        flips = [slice(None, None, rng.choice([1, 1, -1])) for _ in storage.shape]
        array = storage[(*flips, ...)].transpose(rng.permutation(storage.ndim))
        axes = rng.permutation(array.ndim)
        expected = array.transpose(axes).copy()
        result = restride.permute_inplace(wrap(array), axes)
        assert type(result) is type(wrap(array))
        result = np.asarray(result)
        assert_same_bits(result, expected)
        assert result.flags.c_contiguous and result.flags.writeable and address(result) == address(storage)


def test_permute_inplace_of_a_large_array_and_of_a_file(rng, tmp_path):
    array = random_array(rng, (211, 193, 131))
    mapped = np.memmap(tmp_path / "volume", array.dtype, "w+", shape=array.shape)
    mapped[...] = array
    result = restride.permute_inplace(mapped, (2, 1, 0), threads=2)
    del mapped
    assert type(result) is np.ndarray
    assert_same_bits(result, array.T)
    assert (tmp_path / "volume").read_bytes() == array.T.tobytes()


@pytest.mark.parametrize(
    ("select", "axes", "message"),
    [
        (lambda a: a[:, :2], (1, 0), "dense"),
        (lambda a: np.broadcast_to(a, a.shape), (1, 0), "read-only"),
        (lambda a: a, (0, 0), "repeat"),
        (lambda a: a, (0, 2), "axis 2"),
    ],
)
def test_permute_inplace_refuses_before_it_writes(select, axes, message):
    array = np.arange(6).reshape(2, 3)
    with pytest.raises(ValueError, match=f"permute_inplace: .*{message}"):
        restride.permute_inplace(select(array), axes)
    assert array.ravel().tolist() == list(range(6))
