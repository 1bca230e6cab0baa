"""Run a grid or a random sample of settings, times seeds, and rank the outcomes."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import describe, dotted, get
from ctrnn_synergies.configuration.keys import is_group
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import batches, effects, results, statistics
from ctrnn_synergies.studies.batches import MAX_RUNS
from ctrnn_synergies.studies.jobs import jobs_over_seeds
from ctrnn_synergies.studies.presets import build_recipe
from ctrnn_synergies.studies.progress import shows_progress
from ctrnn_synergies.studies.recipe import (
    REGISTRIES,
    Recipe,
    merged,
    of_the_task,
    with_named_objects,
)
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
    runs_per_chunk: int | None = None,
    on_progress: batches.OnBatchProgress | None = None,
    **more_settings: Any,
) -> pd.DataFrame:
    """One row per run, with its champion's scores on held-out trials in C MuJoCo.

    Every combination of the `grid` is crossed with `samples` random points in the `sample` ranges
    (log-uniform for a positive range of a decade or more, else uniform), and with `seeds`
    consecutive seeds. `load(row.champion)` opens a run.

    `rank` follows the task's `error` on trials that all runs share: a swept reward constant, range
    of trials or noise acts in training only. A swept body is tested as itself, and the column
    `scored_on` says so.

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
        batches.complete_all(jobs, folder, on_progress, runs_per_chunk)
        table, curves = _gather(labels, files, folder, scored_on)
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
        fields = ", ".join(f"{key}={x!r}" for key, x in describe(value).items())
        return f"{type(value).__name__}({fields})"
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
    drawn = [
        {key: _draw(base, key, bounds, rng) for key, bounds in sample.items()}
        for _ in range(samples if sample else 1)
    ]
    corners = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return [corner | point for corner in corners for point in drawn]


def _draw(base: Recipe, key: str, bounds: Sequence[float], rng: np.random.Generator) -> float:
    numbers = all(isinstance(x, int | float) and math.isfinite(x) for x in bounds)
    if len(bounds) != 2 or not numbers or bounds[0] >= bounds[1]:
        raise InputError(f"Sample {key} between a low and a high number, not from {bounds}.")
    (low, high), share = bounds, rng.random()
    value = low * (high / low) ** share if 0 < 10 * low <= high else low + (high - low) * share
    return round(value) if isinstance(get(base, key), int) else float(f"{value:.6g}")


def _gather(
    labels: Sequence[dict[str, Any]], files: Sequence[str], folder: Path, scored_on: str
) -> tuple[pd.DataFrame, np.ndarray]:
    """The table, and thinned learning curves: [run, generation or error, point]."""
    rows, curves, failures = [], [], []
    for label, file in zip(labels, files, strict=True):
        result = results.load(folder / file)
        rows.append(label | batches.summary(result, {*label, *_OWN_COLUMNS}))
        failures.append(result.provenance.get("failure"))
        places = np.linspace(0, len(result.history) - 1, _CURVE_POINTS).round().astype(int)
        curves.append(result.history[["generation", "champion_error"]].to_numpy()[places].T)
    if all(failures):
        raise InputError(f"No run of the sweep got anywhere. {failures[0]}")
    table = pd.DataFrame(rows)
    table.insert(
        len(labels[0]), "rank", table["error"].rank(method="min", na_option="bottom").astype(int)
    )
    return table.assign(scored_on=scored_on, champion=files), np.array(curves)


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
