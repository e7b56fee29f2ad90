from pathlib import Path

from support import run_python

EXAMPLE = Path(__file__).parents[3] / "examples" / "dask_cluster.py"


def test_the_example_agrees_with_numpy_on_a_cluster():
    assert run_python(EXAMPLE) == "uint16 (150, 200, 250) became float32 (250, 150, 200), in 18 chunks"
