"""Draws the ratios of the benchmark's table. Usage: chart.py TABLE.md CHART.svg"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt


def read_ratios(table: Path) -> list[tuple[float, str]]:
    like_with_like = table.read_text().split("### All of the above")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in like_with_like.splitlines()]
    ranked = [row for row in rows if len(row) > 8 and " × " in row[1] and row[4]]
    return sorted((float(row[4]), f"{row[0]} ({row[1]})") for row in ranked)


def main() -> None:
    ratios = read_ratios(Path(sys.argv[1]))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "guardiv"})
    figure, axes = plt.subplots(figsize=(9, 3.6), layout="constrained")
    values = [ratio for ratio, _ in ratios]
    colours = ["#b2472f" if ratio < 1 else "#2b6a9b" for ratio in values]
    axes.bar(range(len(values)), [ratio - 1 for ratio in values], bottom=1, color=colours)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_yscale("log")
    axes.set_yticks([0.25, 0.5, 1, 2, 4, 8], ["¼", "½", "1", "2", "4", "8"])
    axes.minorticks_off()
    axes.set(
        xticks=[],
        xlabel=f"All {len(values)} cases, sorted",
        ylabel="Fastest peer's time over guardiv's",
    )
    axes.spines[["top", "right"]].set_visible(False)
    for cases, x, y, side in (
        (ratios[:-6:-1], 0.88, 0.97, "right"),
        (ratios[:5], 0.14, 0.02, "left"),
    ):
        text = "\n".join(f"{name}: {ratio:.2f}" for ratio, name in cases)
        axes.text(
            x, y, text, transform=axes.transAxes, ha=side, va="top" if y > 0.5 else "bottom", size=8
        )
    figure.savefig(sys.argv[2], metadata={"Date": None})


if __name__ == "__main__":
    main()
