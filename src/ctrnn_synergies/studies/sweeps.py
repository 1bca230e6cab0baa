"""Run a grid or a random sample of settings, times seeds, and rank the outcomes."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import describe, dotted, get
from ctrnn_synergies.configuration.keys import is_group
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import batches, confirmation, effects, statistics
from ctrnn_synergies.studies.batches import MAX_RUNS
from ctrnn_synergies.studies.jobs import Job, jobs_over_seeds
from ctrnn_synergies.studies.presets import build_recipe
from ctrnn_synergies.studies.progress import shows_progress
from ctrnn_synergies.studies.recipe import (
    REGISTRIES,
    Recipe,
    merged,
    of_the_task,
    with_named_objects,
)
from ctrnn_synergies.studies.scoring import C_MUJOCO
from ctrnn_synergies.studies.sources import with_nan
from ctrnn_synergies.studies.study_folder import is_lead, study_folder
from ctrnn_synergies.studies.whole_call import whole_call
from ctrnn_synergies.studies.yardstick import with_shared_yardstick

_CURVE_POINTS, _MAX_CURVES = 100, 12
_OWN_COLUMNS = (
    "rank",
    "error",
    "error_low",
    "error_high",
    "interval",
    "runs",
    "failed_individuals",
    "simulator",
    "scored_on",
    "champion",
)


@shows_progress("runs")
@whole_call()
def sweep(
    task: str | rollout.Task | Recipe,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    sample: Mapping[str, tuple[float, float]] | None = None,
    samples: int = 20,
    seeds: int = 3,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    confirm_all: bool = False,
    runs_per_chunk: int | None = None,
    on_progress: batches.OnBatchProgress | None = None,
    **more_settings: Any,
) -> pd.DataFrame:
    """One row per run, with its champion's scores on held-out trials.

    Every combination of the `grid` is crossed with `samples` random points in the `sample` ranges
    (log-uniform for a positive range of a decade or more, else uniform), and with `seeds`
    consecutive seeds. `load(row.champion)` opens a run.

    `rank` follows the task's `error` on trials that all runs share: a swept reward constant, range
    of trials or noise acts in training only. A swept body is tested as itself, and the column
    `scored_on` says so.

    The column `simulator` says what gave the scores. That is C MuJoCo for up to 32 runs, or with
    `confirm_all`. Of more runs it scores the leaders and a random sample, and the rest too if it
    disagrees with MJX about who leads.

    Call it again to finish an interrupted sweep, or to add seeds or values. The folder is `out`,
    or else one under runs/ that is named after the settings; it is `table.attrs["out"]`.

    `task`, `preset` and `settings` are as in `evolve`. `runs_per_chunk` limits how many runs go
    side by side. `on_progress` gets the runs done and their total, in place of the progress bar.
    """
    shared = merged(dotted(settings or {}), dotted(more_settings))
    grid, sample = dotted(grid or {}), dotted(sample or {})
    base = _base_recipe(task, preset, shared, grid)
    points = _points(base, grid, sample, samples, seeds)
    recipes = [build_recipe(task, preset, merged(shared, dotted(point))) for point in points]
    effects.require_effective(recipes)
    labels, jobs, own_keys = [], [], set()
    for point, recipe in zip(points, recipes, strict=True):
        described = describe(recipe)
        label = {
            key: _label(x if key.removesuffix(".name") in REGISTRIES else described.get(key, x))
            for key, x in point.items()
        }
        recipe, own = with_shared_yardstick(recipe, base, list(with_named_objects(dotted(point))))
        own_keys |= own
        for job in jobs_over_seeds(recipe, seeds):
            labels.append(label | {"seed": job.recipe.seed})
            jobs.append(job)
    scored_on = (
        f"shared trials, each run with its own {' and '.join(sorted(own_keys))}"
        if own_keys
        else "shared trials"
    )
    files = [job.file for job in jobs]
    folder = Path(out or default_folder("sweep", jobs[0].recipe.task_name, files))
    with study_folder(folder, "sweep.json", files, jobs):
        chosen = set(files) if confirm_all else confirmation.sample_of(files)
        batches.complete_all(jobs, folder, on_progress, runs_per_chunk, only_scoring=chosen)
        runs = _confirmed(jobs, seeds, chosen, folder)
        table = _table(labels, files, runs, scored_on)
        curves = np.array([runs[file].curve for file in files])
        if is_lead():
            write_table(folder / "results.csv", table)
            _report(table, curves, list(points[0]), list(sample or ()), folder)
    table["champion"] = [str(folder / file) for file in files]
    table.attrs["out"] = folder
    return table


def _base_recipe(
    task: Any, preset: str, shared: Mapping[str, Any], grid: Mapping[str, Any]
) -> Recipe:
    """The run with nothing swept, whose validation and test trials all the others share."""
    for key in shared.keys() & grid.keys():
        if key not in of_the_task(shared):  # a task's own setting still chooses the yardstick
            raise InputError(f"{key} is both swept and set, so the set value would have no effect.")
    return build_recipe(task, preset, shared)


def default_folder(kind: str, task_name: str, files: Sequence[str]) -> Path:
    """The same for the same work, so that repeating a command continues it."""
    digest = hashlib.sha256("".join(files).encode()).hexdigest()[:8]
    return Path("runs", f"{kind}-{task_name.split()[0].replace(':', '-')}-{digest}")


def _label(value: Any) -> Any:
    if is_group(value):  # an optimiser or a neuron model
        return repr(value)
    return value if isinstance(value, int | float | str) else str(value)


def _points(
    base: Recipe,
    grid: Mapping[str, Iterable[Any]],
    sample: Mapping[str, tuple[float, float]],
    samples: int,
    seeds: int,
) -> list[dict[str, Any]]:
    axes = {}
    for key, values in grid.items():
        axes[key] = [values] if isinstance(values, str) or not np.iterable(values) else list(values)
        if not axes[key] or any(a == b for a, b in itertools.combinations(axes[key][:1000], 2)):
            raise InputError(f"Give {key} one or more values to sweep, each of them once.")
    for key in (axes.keys() & sample.keys()) | ({"seed"} & {*axes, *sample}):
        raise InputError(
            f"{key} is varied twice. Seeds are varied by `seeds`, others by one range."
        )
    for key in {*axes, *sample} & {*_OWN_COLUMNS}:
        raise InputError(
            f"The table has a column {key!r} of its own. Rename that setting to sweep it."
        )
    count = math.prod(map(len, axes.values())) * (samples if sample else 1) * seeds
    if min(samples, seeds) < 1 or count > MAX_RUNS:
        raise InputError(f"A sweep has 1 to {MAX_RUNS:,} runs, and this one would have {count:,}.")
    rng = np.random.default_rng(base.seed)
    usual = {key: get(base, key) for key in sample}
    drawn = [
        {key: _draw(key, usual[key], bounds, rng) for key, bounds in sample.items()}
        for _ in range(samples if sample else 1)
    ]
    corners = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return [corner | point for corner in corners for point in drawn]


def _draw(key: str, usual: Any, bounds: Sequence[float], rng: np.random.Generator) -> float:
    numbers = all(isinstance(x, int | float) and math.isfinite(x) for x in bounds)
    if len(bounds) != 2 or not numbers or bounds[0] >= bounds[1]:
        raise InputError(f"Sample {key} between a low and a high number, not from {bounds}.")
    (low, high), share = bounds, rng.random()
    value = low * (high / low) ** share if 0 < 10 * low <= high else low + (high - low) * share
    return round(value) if isinstance(usual, int) else float(f"{value:.6g}")


class _Run(NamedTuple):
    """What the table needs of a run's file."""

    scores: dict[str, Any]
    estimate: float  # its error before any confirmation
    costs: dict[str, np.ndarray]
    curve: np.ndarray  # [generation or error, point]
    failure: str | None

    @classmethod
    def read(cls, path: Path) -> "_Run":
        columns = ("generation", "champion_error", "steps", "failures")
        metadata, arrays = archive.read_archive(path, [f"history/{x}" for x in columns])
        facts, history = metadata["provenance"], archive.section(arrays, "history")
        scores = with_nan(facts["held_out"])
        estimate = facts.get("error_in_mjx", scores["error"])
        places = np.linspace(0, len(history["steps"]) - 1, _CURVE_POINTS).round().astype(int)
        curve = np.array([history[x][places] for x in columns[:2]])
        costs = {x: np.sum(history[x], dtype=float) for x in columns[2:]}
        return cls(
            scores, np.nan if estimate is None else estimate, costs, curve, facts.get("failure")
        )


def _confirmed(jobs: Sequence[Job], seeds: int, sample: set[str], folder: Path) -> dict[str, _Run]:
    """The finished runs by file, with as many scored in C MuJoCo as it takes to know who leads."""
    by_file = {job.file: job for job in jobs}
    runs = {file: _Run.read(folder / file) for file in by_file}

    def errors_in_c_mujoco(files: Iterable[str]) -> pd.Series:
        due = [x for x in sorted(files) if runs[x].scores["simulator"] != C_MUJOCO]
        confirmation.confirm([by_file[file] for file in due], folder)
        runs.update({file: _Run.read(folder / file) for file in due})
        return pd.Series({file: runs[file].scores["error"] for file in sorted(files)})

    estimates = pd.Series({file: run.estimate for file, run in runs.items()})
    settings = pd.Series({job.file: number // seeds for number, job in enumerate(jobs)})
    chosen = sample | confirmation.leaders(estimates, settings)
    while more := confirmation.still_in_doubt(estimates, errors_in_c_mujoco(chosen), settings):
        chosen |= more
    return runs


def _table(
    labels: Sequence[dict[str, Any]], files: Sequence[str], runs: Mapping[str, _Run], scored_on: str
) -> pd.DataFrame:
    ordered = [runs[file] for file in files]
    if all(run.failure for run in ordered):
        raise InputError(f"No run of the sweep got anywhere. {ordered[0].failure}")
    table = pd.DataFrame(
        label | batches.summary_of(run.scores, run.costs, {*label, *_OWN_COLUMNS})
        for label, run in zip(labels, ordered, strict=True)
    )
    table.insert(
        len(labels[0]), "rank", table["error"].rank(method="min", na_option="bottom").astype(int)
    )
    simulators = [run.scores["simulator"] for run in ordered]
    return table.assign(simulator=simulators, scored_on=scored_on, champion=files)


def by_setting(table: pd.DataFrame) -> pd.DataFrame:
    """The settings in a sweep's `table`, best first, by the median of their error over the seeds.

    From six seeds on, `error_low` and `error_high` are the median's 95% interval. With fewer they
    are the range of the runs. The column `interval` says which.
    """
    keys = list(table.columns[: table.columns.get_loc("seed")])
    rows = []
    for _, group in table.groupby(keys or np.zeros(len(table)), sort=False):
        error = statistics.median(group["error"])
        scores = error.columns("error") | {"interval": error.interval, "runs": len(group)}
        scores |= {name: group[name].iloc[0] for name in ("scored_on",) if name in group}
        rows.append({key: group[key].iloc[0] for key in keys} | scores)
    return pd.DataFrame(rows).sort_values("error", kind="stable")


def _report(
    table: pd.DataFrame, curves: np.ndarray, keys: list[str], sampled: list[str], folder: Path
) -> None:
    from ctrnn_synergies.plots import figures, studies  # matplotlib is slow to import

    ranked = by_setting(table)
    write_table(folder / "settings.csv", ranked)
    lines = {}
    for _, setting in ranked.head(_MAX_CURVES).iterrows():
        members = curves[(table[keys] == setting[keys]).all(axis=1)]
        label = ", ".join(f"{key} = {table[key].dtype.type(setting[key])}" for key in keys) or "all"
        lines[label] = (members[0, 0], *statistics.median(members[:, 1])[:3])
    figures.save(
        studies.curves(lines, "generation", ranked["interval"].iloc[0]), folder / "learning.png"
    )
    if keys:
        figures.save(studies.heat_maps(table, keys, sampled), folder / "heat_maps.png")
