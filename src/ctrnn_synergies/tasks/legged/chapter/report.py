"""Run, measure and write up the chapter's experiments."""

import itertools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.files import write_atomically
from ctrnn_synergies.plots.figures import save
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import batches, results, scoring, statistics
from ctrnn_synergies.studies.jobs import Job, jobs_over_seeds
from ctrnn_synergies.studies.study_folder import is_lead, study_folder
from ctrnn_synergies.studies.whole_call import whole_call
from ctrnn_synergies.tasks.legged import scores as fetch_scores
from ctrnn_synergies.tasks.legged.chapter import figures
from ctrnn_synergies.tasks.legged.chapter.cells import QUADRUPEDS, SCHEDULES, STUDIES, all_cells
from ctrnn_synergies.tasks.legged.fetch import Locomotion

MAX_RUNS_PER_CELL = 100
_FULL, _QUICK = (8, 400), (2, 100)  # runs per cell, and generations
_MEASURES = ("trained_distance", "confirmed_distance", "generalisation", "metres")
_CELL = ["study", "robot", "condition"]
_PUBLISHED_BEST = {"upright": (53.6, 32.5, 23.3, 13.2), "splayed": (57.7, 26.3, 24.7, 12.6)}


@whole_call()
def reproduce_shaping(
    out: str | Path,
    *,
    runs: int | None = None,
    generations: int | None = None,
    step: float = 0.04,
    studies: Collection[str] = STUDIES,
    quick: bool = False,
    seed: int = 0,
    on_progress: batches.OnBatchProgress | None = None,
) -> pd.DataFrame:
    """Write report.md, results.csv, summary.csv and the chapter's figures. Returns the runs.

    Each cell has `runs` runs (8) of `generations` generations (400) of a parent and 15 children;
    `quick` makes that 2 and 100. The object moves `step` metres for each success. Call it again
    to continue, or to add runs or studies.

    The folder is `out`, and the runs count from `seed`. `on_progress` gets the number of runs done,
    and their total.
    """
    usual_runs, usual_generations = _QUICK if quick else _FULL
    runs = usual_runs if runs is None else runs
    generations = usual_generations if generations is None else generations
    if not 1 <= runs <= MAX_RUNS_PER_CELL:
        raise InputError(f"Give 1 to {MAX_RUNS_PER_CELL} runs per cell, not {runs}.")
    if not studies or not set(studies) <= set(STUDIES):
        raise InputError(f"Choose studies from {', '.join(STUDIES)}, not {list(studies)}.")
    cells, folder = [cell for cell in all_cells() if cell.study in studies], Path(out)
    plan = [
        (cell, job)
        for cell in cells
        for job in jobs_over_seeds(cell.recipe(seed, generations, step), runs)
    ]
    jobs = [job for _, job in plan]
    with study_folder(folder, "shaping.json", [job.file for job in jobs], jobs):
        batches.complete_all(jobs, folder, on_progress, score=_score)
        table = pd.DataFrame(
            dict(zip(_CELL, cell, strict=False)) | _row(folder, job) for cell, job in plan
        )
        if is_lead():
            budget = (
                f"{runs} runs per cell, each of {generations} generations of a parent and 15 "
                f"children, with the object moving {step:g} m for each success"
            )
            _write(table, folder, budget)
    return table


def _score(result: results.Result) -> dict[str, Any]:
    task: Any = result.task
    if isinstance(task, Locomotion):
        return scoring.held_out(task, result.controller, trials=1)
    return fetch_scores.report(task, result.controller, screen=True)


def _row(folder: Path, job: Job) -> dict[str, Any]:
    result = results.load(folder / job.file)
    scores, history = result.provenance["held_out"], result.history
    row = {"seed": job.recipe.seed, "steps": round(history["steps"].astype(float).sum())}
    if "metres" in scores:
        return row | {"metres": scores["metres"], "champion": job.file}
    mastered = history["successes"].diff().fillna(history["successes"]) > 0
    return row | {
        "trained_distance": round(float((history["shaped.trials.distance"] * mastered).max()), 2),
        "confirmed_distance": scores["confirmed_distance"] or 0.0,
        "generalisation": scores["generalisation"],
        "specialisation": scores["furthest_specialisation"],
        "champion": job.file,
    }


def _summary(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for cell, group in table.groupby(_CELL, sort=False):
        row = dict(zip(_CELL, cell, strict=True))
        for name in group.dropna(axis=1, how="all").columns.intersection(_MEASURES):
            row |= statistics.mean(group[name]).columns(name)
        rows.append(row)
    return pd.DataFrame(rows)


def _markdown(rows: list[list[Any]]) -> str:
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def _sections(table: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    for study, cells in summary.groupby("study", sort=False):
        names = [x for x in _MEASURES if x in cells and cells[x].notna().any()]
        rows = [["robot", "condition", *(name.replace("_", " ") for name in names)]]
        for _, cell in cells.iterrows():
            figures = (
                "{:{f}} ({:{f}} to {:{f}})".format(
                    *cell[[x, f"{x}_low", f"{x}_high"]], f=".1%" if x == "generalisation" else ".2f"
                )
                for x in names
            )
            rows.append([cell["robot"], cell["condition"], *figures])
        yield from (f"## {study.capitalize()}", _markdown(rows))
    rows = [["study", "robot", "schedule", "published best", "our best five"]]
    for (study, robot, schedule), cell in table.groupby(_CELL, sort=False):
        if schedule in SCHEDULES:
            published = _PUBLISHED_BEST[robot][SCHEDULES.index(schedule)]
            best = ", ".join(f"{x:.1%}" for x in cell["generalisation"].nlargest(5))
            rows.append([study, robot, schedule, f"{published}%", best])
    if rows[1:]:
        yield from ("## Table 5.1. The best generalisation", _markdown(rows))
    yield from ("## The chapter's claims", _markdown(_claims(table)))


def _claims(table: pd.DataFrame) -> list[list[Any]]:
    claims = [
        ("schedules", robot, *pair, "confirmed_distance")
        for robot in QUADRUPEDS
        for pair in (*itertools.pairwise(SCHEDULES), ("T", "no shaping"))
    ]
    claims += [
        ("turning", "splayed", *pair, measure)
        for measure in ("confirmed_distance", "generalisation")
        for pair in itertools.pairwise(SCHEDULES)
    ]
    claims += [
        ("regimes", "hexapod", "4: spine sensors", "2: all feet down", measure)
        for measure in ("confirmed_distance", "specialisation")
    ]
    claims.append(("sensors", "hexapod", "touch", "spine", "confirmed_distance"))
    claims.append(("locomotion", "hexapod", "spine", "front", "metres"))
    cells = dict(iter(table.groupby(_CELL)))
    rows: list[list[Any]] = []
    for study, robot, better, worse, measure in claims:
        if {(study, robot, better), (study, robot, worse)} <= cells.keys():
            a, b = (-cells[study, robot, x][measure].dropna() for x in (better, worse))
            if len(a) and len(b):
                who = f"symmetric {robot}" if study == "turning" else robot
                rows.append([f"{who}, {measure}: {better} > {worse}", *statistics.contrast(a, b)])
    corrected = statistics.holm([p for *_, p in rows])
    return [
        ["claim", "chance that it holds for two runs", "p, with Holm's correction"],
        *(
            [x, f"{chance:.2f}", f"{p:.2g}"]
            for (x, chance, _), p in zip(rows, corrected, strict=True)
        ),
    ]


def _write(table: pd.DataFrame, folder: Path, budget: str) -> None:
    summary = _summary(table)
    write_table(folder / "results.csv", table)
    write_table(folder / "summary.csv", summary)
    files = [
        save(figure, folder / f"{name}.png").name
        for name, figure in figures.all_figures(table, summary, folder)
    ]
    sections = [
        "# Incremental shaping, repeated",
        f"{budget}. Means and ranges over the runs, in metres. The *trained distance* is the "
        "chapter's adaptation rate: where shaping last saw a success, in the fused engine. The "
        "*confirmed distance* and *generalisation* count a place only if the final controller "
        "fetches from it both there and in C MuJoCo.",
        *_sections(table, summary),
        "## Figures",
        *(f"![{file}]({file})" for file in files),
    ]
    write_atomically(folder / "report.md", ("\n\n".join(sections) + "\n").encode())
