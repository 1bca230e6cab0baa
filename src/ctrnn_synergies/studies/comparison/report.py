"""Summarise a comparison's runs as tables, a figure and a verdict in words."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ctrnn_synergies.files import read_text, write_atomically
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import statistics
from ctrnn_synergies.studies.comparison import curves as curves_of

_SIGNIFICANT = 0.05


class Comparison(NamedTuple):
    runs: pd.DataFrame  # one row per arm and seed
    summary: pd.DataFrame  # one row per arm
    contrasts: pd.DataFrame  # one row per pair of arms
    folder: Path

    @property
    def curves(self) -> pd.DataFrame:
        """Each arm's median error and its band, against the simulated steps."""
        return pd.read_csv(self.folder / "curves.csv")

    @property
    def verdict(self) -> str:
        """Which arm ends best, who leads at which budget, and where the curves cross."""
        return read_text(self.folder / "verdict.txt")


def summary_of(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for arm, group in table.groupby("arm", sort=False):
        error = statistics.median(group["error"])
        row = {"arm": arm, **error.columns("error")}
        row |= statistics.success_rate(group["success"]).columns("success_rate")
        row["expected_cost"] = statistics.expected_cost(group["cost"], group["success"])
        for name in group.columns.intersection(["mutational_damage", "adapted_error"]):
            row |= statistics.median(group[name]).columns(name)
        if "adapted" in group:
            cost = statistics.expected_cost(group["adaptation_cost"], group["adapted"])
            row["expected_adaptation_cost"] = cost
        rows.append(row | {"interval": error.interval})
    return pd.DataFrame(rows)


def contrasts_of(table: pd.DataFrame) -> pd.DataFrame:
    errors = dict(iter(table.groupby("arm", sort=False)["error"]))
    rows = [
        (a, b, *statistics.contrast(errors[a], errors[b]))
        for a, b in itertools.combinations(errors, 2)
    ]
    contrasts = pd.DataFrame(rows, columns=["arm", "other", "chance_arm_is_better", "p"])
    return contrasts.assign(p_holm=statistics.holm(contrasts["p"].tolist()))


def verdict(comparison: Comparison, curves: pd.DataFrame, threshold: float) -> Iterator[str]:
    _, summary, contrasts, _ = comparison
    if summary["success_rate"].max() < 0.5:
        yield (
            "This comparison cannot rank the arms, because none reached an error of "
            f"{threshold:g} in half of its runs. Give it a larger budget. What follows only shows "
            "how far each has come."
        )
    else:
        best = summary.loc[summary["error"].idxmin()]
        yield (
            f"{best['arm']!r} ends with the lowest median error, {best['error']:.3g}. It reaches "
            f"{threshold:g} in {best['success_rate']:.0%} of its runs."
        )
        pairs = contrasts[(contrasts[["arm", "other"]] == best["arm"]).any(axis=1)]
        rivals = pairs["other"].where(pairs["arm"] == best["arm"], pairs["arm"])
        is_clear = pairs["p_holm"] < _SIGNIFICANT
        for claim, names in (
            (f"It beats these, with a corrected p below {_SIGNIFICANT}", rivals[is_clear]),
            ("These runs cannot tell it from", rivals[~is_clear]),
        ):
            yield from [f"{claim}: {', '.join(map(repr, names))}."] * bool(len(names))
    yield "\nWho leads, by the median. Where the bands overlap, the order may be chance."
    for arm, first, last in curves_of.leaders(curves).itertuples(index=False):
        stretch = f"At {first:.2g}" if first == last else f"From {first:.2g} to {last:.2g}"
        yield f"- {stretch} steps: {arm}"
    crossings = curves_of.crossings(curves).groupby(["steps", "arm"], sort=False)["passes"]
    yield "\nWhere the curves cross for the last time." if len(crossings) else "\nNo curves cross."
    for (steps, arm), others in crossings:
        yield f"- At {steps:.2g} steps, {arm!r} passes {', '.join(map(repr, others))}."


def write(comparison: Comparison, curves: pd.DataFrame, title: str, threshold: float) -> None:
    from ctrnn_synergies.plots import figures, studies  # matplotlib is slow to import

    table, summary, contrasts, folder = comparison
    tables = {"results": table, "summary": summary, "contrasts": contrasts, "curves": curves}
    for name, content in tables.items():
        write_table(folder / f"{name}.csv", content)
    lines = verdict(comparison, curves, threshold)
    write_atomically(folder / "verdict.txt", "".join(f"{line}\n" for line in lines).encode())
    groups = dict(iter(table.groupby("arm", sort=False)))
    errors = {arm: group["error"] for arm, group in groups.items()}
    chances = {
        arm: statistics.cost_distribution(x["cost"], x["success"]) for arm, x in groups.items()
    }
    figure = studies.comparison(title, curves, errors, threshold, chances)
    figures.save(figure, folder / "comparison.png")
