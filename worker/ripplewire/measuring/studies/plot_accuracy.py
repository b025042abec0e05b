"""Draws the plot of docs/evaluation.md from the folders that `ripplewire eval` wrote."""

import argparse
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

from ripplewire.measuring.evaluation.scoring import Summary


def main(out: str, *runs: str) -> None:
    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(8, 0.9 + 0.38 * len(runs)), layout="constrained")
    axes = figure.subplots()
    for run in reversed(runs):
        label, _, folder = run.rpartition("=")
        share = Summary.model_validate_json(Path(folder, "summary.json").read_bytes()).accuracy
        low, high = share.interval
        name = f"{label} (n={share.of})"
        axes.barh(name, share.percent, xerr=[[share.percent - low], [high - share.percent]], color="#2563a8", capsize=3)
        axes.text(high + 1, name, f"{share.percent:.0f}%", va="center")
    axes.set(xlim=(0, 105), xlabel="Right per question, with 95% intervals")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(out, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="such as docs/evaluation.svg")
    parser.add_argument("runs", nargs="+", metavar="LABEL=FOLDER")
    arguments = parser.parse_args()
    main(arguments.out, *arguments.runs)
