"""Complete many runs as a few batched programs, keeping each one as soon as it is finished."""

import math
import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from ctrnn_synergies.evolution import many_runs
from ctrnn_synergies.fuse.cpu import thread_count
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout.batch import MAX_BATCH
from ctrnn_synergies.rollout.task import Task
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import save_controller
from ctrnn_synergies.storage.tables import named_beside
from ctrnn_synergies.studies import diagnosis, results, scoring
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.runs import first_engine
from ctrnn_synergies.studies.search import Search
from ctrnn_synergies.studies.study_folder import Scorer, adopt_older_runs, is_lead

MAX_RUNS = 100_000
HELD_OUT_TRIALS = 64
_MAX_NUMBERS_PER_CHUNK = 2e8  # for each device

# Called with the number of runs done, which may be fractional, and their total.
OnBatchProgress = Callable[[float, int], None]


def held_out(task: Task, controller: Controller) -> dict[str, Any]:
    return scoring.held_out(task, controller, HELD_OUT_TRIALS)


def _held_out(result: results.Result) -> dict[str, Any]:
    return held_out(result.task, result.controller)


def complete_all(
    jobs: Sequence[Job],
    folder: Path,
    on_progress: OnBatchProgress | None = None,
    runs_per_chunk: int | None = None,
    score: Scorer = _held_out,
) -> None:
    """Make sure that every job's file exists in the folder, with its held-out scores."""
    distinct = list({job.file: job for job in jobs}.values())
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    if is_lead() and (missing := [job for job in distinct if not (folder / job.file).exists()]):
        adopt_older_runs(missing, folder, score)
    # All processes must take the same steps, so the first one's view of the folder counts.
    finished = multihost_utils.broadcast_one_to_all(
        np.array([_is_whole(folder / job.file) for job in distinct])
    )
    groups: dict[Any, list[Job]] = {}
    for job in (job for job, whole in zip(distinct, finished, strict=True) if not whole):
        groups.setdefault(job.shape, []).append(job)
    done = int(finished.sum())
    for group in groups.values():
        # C MuJoCo has its own threads, and one set of buffers for them.
        in_threads = first_engine(group[0].recipe) != "mujoco" and _has_one_cpu_device()
        slots = _slots(group, runs_per_chunk, in_threads)
        for start in range(0, len(group), slots):
            chunk = group[start : start + slots]
            searches = [Search.start(job.recipe, job.first) for job in chunk]
            while (share := searches[0].generation / searches[0].recipe.generations) < 1:
                if on_progress:
                    on_progress(done + share * len(chunk), len(distinct))
                searches = _advance(searches, slots, in_threads)
                if all(map(diagnosis.is_hopeless, searches)):
                    break
            mine = slice(jax.process_index(), None, jax.process_count())
            for job, search in zip(chunk[mine], searches[mine], strict=True):
                result = search.result()
                provenance = result.provenance | {"held_out": score(result)}
                if diagnosis.is_hopeless(search):
                    provenance["failure"] = diagnosis.complaint(search)
                    warnings.warn(f"In {job.file}: {provenance['failure']}", stacklevel=2)
                save_controller(folder / job.file, result.stored._replace(provenance=provenance))
            done += len(chunk)
    multihost_utils.sync_global_devices("every run is stored")
    if on_progress:
        on_progress(done, len(distinct))


def _is_whole(path: Path) -> bool:
    try:
        archive.read_archive(path)
    except (FileNotFoundError, archive.DamagedFileError):
        return False
    return True


def _has_one_cpu_device() -> bool:
    return jax.device_count() == 1 and not many_runs.side_by_side()


def _slots(group: Sequence[Job], runs_per_chunk: int | None, in_threads: bool) -> int:
    """Runs per chunk, in even shares. On a CPU, any count shares one program."""
    devices, fitting = jax.device_count(), _runs_that_fit(group[0].recipe)
    each = (
        fitting if many_runs.side_by_side() else min(fitting, thread_count() if in_threads else 1)
    )
    limit = runs_per_chunk or devices * each
    return devices * math.ceil(len(group) / math.ceil(len(group) / limit) / devices)


def _runs_that_fit(recipe: Recipe) -> int:
    """Side by side on one device."""
    experiment = recipe.phase(0)
    rollouts = experiment.population * experiment.trials_per_evaluation
    genes = experiment.task.controller.gene_count
    # Lanes hold parameters, and a gradient its saved states. CMA-ES holds genes squared.
    numbers = (
        rollouts * (genes + 50 * (experiment.horizon or 2)) + 4 * genes**2 + 20 * recipe.generations
    )
    return max(1, int(min(MAX_BATCH / rollouts, _MAX_NUMBERS_PER_CHUNK / numbers)))


def _advance(searches: Sequence[Search], slots: int, in_threads: bool) -> list[Search]:
    searches = [search.ready() for search in searches]
    runs = [(search.key, search.state, search.experiment) for search in searches]
    count = searches[0].left_in_phase
    outcomes = (
        many_runs.run_in_threads(runs, count) if in_threads else many_runs.run(runs, count, slots)
    )
    return [search.after(*outcome) for search, outcome in zip(searches, outcomes, strict=True)]


def summary(result: results.Result, taken: Collection[str] = ()) -> dict[str, Any]:
    """A stored run's held-out scores and its cost, as part of a row that has other columns too."""
    scores: Any = result.evaluation
    own = {"error": scores["error"]}
    costs = {
        "simulated_steps" if "steps" in taken else "steps": int(
            result.history["steps"].astype(float).sum()
        ),
        "failed_individuals": int(result.history["failures"].sum()),
    }
    metrics = {name: scores[name] for name in scores["standard_deviations"] if name != "error"}
    return own | named_beside({*taken, *own, *costs}, metrics) | costs
