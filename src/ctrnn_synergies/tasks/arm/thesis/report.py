"""Run, measure and write up the whole thesis."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from ctrnn_synergies.files import write_atomically
from ctrnn_synergies.plots.figures import save
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies.watching import OnProgress
from ctrnn_synergies.studies.whole_call import whole_call
from ctrnn_synergies.tasks.arm.stroke import Stroke
from ctrnn_synergies.tasks.arm.thesis import figures, tables
from ctrnn_synergies.tasks.arm.thesis.module_sets import (
    BEST,
    DRY,
    THESIS,
    evolved_module_set,
    shipped_module_sets,
)
from ctrnn_synergies.tasks.arm.thesis.rotation import Comparison, compare_frictions

_NOTABLE = 1.25  # a ratio to the published figure that counts as a difference


@whole_call()
def reproduce_thesis(
    out: str | Path,
    *,
    quick: bool = False,
    seed: int = 0,
    on_step: Callable[[str], OnProgress | None] = lambda name: None,
) -> pd.DataFrame:
    """Write report.md, tables.csv, Figures 7 to 16 and the runs behind them. Returns the tables.

    Call it again with the same folder to continue after an interruption. `quick` gives each run a
    tenth of its generations. `on_step` is told what is starting, and may return a progress
    callback for it.

    The folder is `out`, and all random numbers follow from the `seed`.
    """
    out = Path(out)
    module_sets = {
        THESIS: evolved_module_set(out / "runs", seed, quick, on_step),
        **shipped_module_sets(),
    }
    on_step("tables")
    table = tables.tabulate(module_sets)
    write_table(out / "tables.csv", table)
    on_step("figures")
    rotation = compare_frictions(module_sets[DRY].setup(Stroke(direction="left"), "L"))
    files = [
        save(figure, out / f"figure-{number:02}.png").name
        for number, figure in figures.all_figures(module_sets, rotation)
    ]
    budget = "a tenth of its generations" if quick else "its full generations"
    sections = [
        "# The thesis, repeated",
        f"Means in C MuJoCo, with the standard deviation over trials in brackets. *{THESIS}* is "
        f"one unguided run of each part (seed {seed}, {budget}) on the dry arm, where the "
        f"thesis's author guided each run by hand. The other columns are the shipped controllers. "
        f"*{BEST}* has viscous damping, which the thesis's arm lacks. That makes it easier.",
        *_tables(table),
        "## Where the results differ from the thesis's",
        "\n".join(f"- {finding}" for finding in _findings(table, rotation)),
        "## Figures",
        *(f"![{file}]({file})" for file in files),
    ]
    write_atomically(out / "report.md", ("\n\n".join(sections) + "\n").encode())
    return table


def _tables(table: pd.DataFrame) -> Iterator[str]:
    def cell(line: pd.Series, column: str) -> str:
        if pd.isna(line[column]):
            return ""
        spread = f" ({line[f'{column} s.d.']:.2g})" if column != "published" else ""
        return f"{line[column]:.3g}{spread}"

    columns = ["published", THESIS, DRY, BEST]
    for number, lines in table.groupby("table"):
        rows = [["case", "metric", *columns], ["---"] * (2 + len(columns))]
        rows += [
            [x["case"], x["metric"], *(cell(x, c) for c in columns)] for _, x in lines.iterrows()
        ]
        yield f"## Table {number}. {tables.TITLES[number]}"
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _findings(table: pd.DataFrame, rotation: Mapping[str, Comparison]) -> Iterator[str]:
    for column in (THESIS, DRY, BEST):
        known = table.dropna(subset=["published", column])
        ratio = known[column] / known["published"]
        # The regression line through a circle is level, so a spinning arm has a fine angle.
        lost = known["metric"].eq("length_error") & known[column].ge(1)
        lost = lost.groupby([known["table"], known["case"]]).transform("any")
        ratio = ratio.mask(lost, float("inf"))
        worse = known[ratio > _NOTABLE]
        names = "; ".join(f"Table {x.table}, {x.case}, {x.metric}" for x in worse.itertuples())
        yield (
            f"*{column}*: of {len(known)} published figures, {(ratio < 1 / _NOTABLE).sum()} are "
            f"clearly better here and {len(worse)} clearly worse (by a factor above {_NOTABLE}, or "
            "in a case that draws no line at all)" + (f": {names}." if names else ".")
        )
    gaps = ", ".join(f"{x.difference:.3f} with {name}" for name, x in rotation.items())
    yield (
        "The thesis found that pen friction pulled strokes onto the world's axes. Here, turning "
        f"the world by 45 degrees moves the end of a stroke of length 1 by {gaps} (Figure 9)."
    )
