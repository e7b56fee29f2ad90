"""Draws the scoreboard's --json file:  python bench/scoreboard/chart.py RESULTS.json CHART.svg"""

import json
import statistics
import sys
from pathlib import Path

import matplotlib.pyplot as plt

# For these, memcpy stays in the cache and the cost of the call dominates.
LEFT_OUT = "small"
BAR_HEIGHT = 0.27


def main(results_path: str, chart_path: str) -> None:
    families: dict[str, list[dict[str, float]]] = {}
    for result in json.loads(Path(results_path).read_text()):
        if result["family"] != LEFT_OUT:
            families.setdefault(result["family"], []).append(result["seconds"])
    series = {
        "restride": ("#1f6feb", lambda row: row["restride"]),
        "best peer of each case": ("#8c959f", lambda row: min(row[k] for k in row.keys() - {"restride", "memcpy"})),
        "NumPy": ("#d0d7de", lambda row: row["numpy"]),
    }

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "restride", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for place, (label, (colour, seconds)) in enumerate(series.items()):
        means = [statistics.geometric_mean(row["memcpy"] / seconds(row) for row in rows) for rows in families.values()]
        heights = [family + (place - 1) * BAR_HEIGHT for family in range(len(families))]
        axes.bar_label(axes.barh(heights, means, BAR_HEIGHT, color=colour, label=label), fmt="%.2f", padding=3, size=8)
    axes.set_yticks(range(len(families)), [f"{family} ({len(rows)})" for family, rows in families.items()])
    axes.invert_yaxis()
    axes.axvline(1, color="#24292f", linewidth=0.8, linestyle="--")
    axes.set_xlabel("speed ÷ memcpy, geometric mean over a family's cases")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(series), frameon=False)
    figure.savefig(chart_path, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
