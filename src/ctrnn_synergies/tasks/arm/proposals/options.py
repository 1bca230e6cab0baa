"""What each of the arm's options does to a stroke, at an equal budget."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import batches, results, scoring, statistics
from ctrnn_synergies.studies.jobs import jobs_over_seeds
from ctrnn_synergies.studies.presets import make_recipe
from ctrnn_synergies.studies.study_folder import is_lead, study_folder
from ctrnn_synergies.studies.whole_call import whole_call
from ctrnn_synergies.tasks.arm.task import ArmTask

BASELINE = "none"
OPTIONS: dict[str, dict[str, Any]] = {
    BASELINE: {},
    "three joints": {"body.joints": 3},
    "vision of the hand": {"vision": "hand"},
    "vision of the line": {"vision": "line"},
    "velocity motors": {"body.velocity_motors": True},
    "task space": {"body.drive": "hand"},
    "ideal synergy": {"body.drive": "ideal"},
    "sampling by distance": {"fitness.sampling": "distance"},
    "bell-shaped speed": {"profile": "bell"},
}
_METRICS = ["error", "angle_error", "length_error", "tracking_error", "linear_synergy"]


def _torques(task: Any, moment: rollout.Moment) -> jax.Array:
    return task.body.controls(moment.body, moment.signals)[:-1]


def proportionality(torques: np.ndarray) -> np.ndarray:
    """Of [..., step, joint]: the share of the squared torque along the best line through zero."""
    powers = np.linalg.svd(torques, compute_uv=False) ** 2
    return powers[..., 0] / powers.sum(axis=-1)


@whole_call()
def linear_synergy(source: results.Source, *, trials: int = 32, seed: int = 0) -> float:
    """How proportional the joints' commands are within a fresh trial, on average.

    It is 1 if they keep one ratio throughout, and one over their number if they are unrelated.

    The champion of the `source` runs so many `trials`, which follow from the `seed`.
    """
    result = results.load(source)
    if not isinstance(result.task, ArmTask):
        raise InputError("Linear synergy is measured on the arm's tasks.")
    drawn = results.fresh_trials(result.task, trials, seed)
    _, torques = rollout.record(
        result.task, result.controller, drawn, engine="mujoco", keep=_torques
    )
    during = np.arange(torques.shape[1]) < np.asarray(drawn.trial.steps)[:, None]
    return float(proportionality(torques * during[..., None]).mean())


def _score(result: results.Result) -> dict[str, Any]:
    task = configure(result.task, {"fitness.sampling": "time"})  # one yardstick for all
    scores = scoring.held_out(task, result.controller, batches.HELD_OUT_TRIALS)
    return scores | {"linear_synergy": linear_synergy(result)}


@whole_call()
def compare_options(
    out: str | Path,
    *,
    seeds: int = 5,
    generations: int = 1000,
    seed: int = 0,
    on_progress: batches.OnBatchProgress | None = None,
) -> pd.DataFrame:
    """Evolve `stroke-up` with each option. Returns medians over the seeds, and resumes if repeated.

    `p_holm` tests the error against that with no option.

    The runs have so many `generations`, count from `seed`, and are kept in the folder `out`.
    `on_progress` gets the number of runs done, and their total.
    """
    if not 1 <= seeds <= 1000:
        raise InputError(f"Give 1 to 1,000 seeds, not {seeds}.")
    folder, shared = Path(out), {"generations": generations, "phases": [], "seed": seed}
    recipes = {name: make_recipe("stroke-up", settings=shared | x) for name, x in OPTIONS.items()}
    plan = [(name, job) for name, x in recipes.items() for job in jobs_over_seeds(x, seeds)]
    jobs = [job for _, job in plan]
    with study_folder(folder, "options.json", [job.file for job in jobs], jobs):
        batches.complete_all(jobs, folder, on_progress, score=_score)
        rows = []
        for name, job in plan:
            scores = results.load(folder / job.file).provenance["held_out"]
            row = {"option": name, "seed": job.recipe.seed, **{x: scores[x] for x in _METRICS}}
            rows.append(row | {"champion": job.file})
        table = pd.DataFrame(rows).astype(dict.fromkeys(_METRICS, float))
        groups = table.groupby("option", sort=False)
        summary = groups[_METRICS].median().join(groups["error"].agg(best="min", worst="max"))
        errors = dict(iter(groups["error"]))
        baseline = errors.pop(BASELINE)
        p_values = [statistics.contrast(x, baseline)[1] for x in errors.values()]
        summary = summary.assign(p_holm=[np.nan, *statistics.holm(p_values)]).reset_index()
        if is_lead():
            write_table(folder / "results.csv", table)
            write_table(folder / "summary.csv", summary)
    return summary
