"""The GPU's benchmark, rehearsed on the CPU."""

import json
from pathlib import Path

import pytest
from support import run_python

SCOREBOARD = Path(__file__).parents[3] / "bench" / "scoreboard"


@pytest.mark.parametrize(("file", "destination"), [("cases.tsv", "dense"), ("gpu.tsv", "stepped")])
def test_every_case_runs_when_scaled_down(tmp_path, file, destination):
    lines = (SCOREBOARD / file).read_text().splitlines()
    header, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
    for row in rows:
        extents = row[header.index("shape")].split(",")
        small = [min(int(extent), 4) if axis < 8 else 1 for axis, extent in enumerate(extents)]
        row[header.index("shape")] = ",".join(map(str, small))
    cases, results = tmp_path / "cases.tsv", tmp_path / "results.json"
    cases.write_text("\n".join(map("\t".join, [header, *rows])))
    run_python(SCOREBOARD / "gpu.py", "--rehearse", "--cases", cases, "--destination", destination, "--json", results)
    assert [result["name"] for result in json.loads(results.read_text())] == [row[1] for row in rows]
