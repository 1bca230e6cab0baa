"""Complete many runs as a few batched programs, keeping each one as soon as it is finished."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution import many_runs
from ctrnn_synergies.rollout.batch import MAX_BATCH
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import save_controller
from ctrnn_synergies.storage.run_folder import hold
from ctrnn_synergies.studies import results, scoring
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.search import Search

MAX_RUNS = 100_000
HELD_OUT_TRIALS = 64
_MAX_NUMBERS_PER_CHUNK = 2e8  # for each device

# Called with the number of runs done, which may be fractional, and their total.
OnBatchProgress = Callable[[float, int], None]


def is_lead() -> bool:
    """Among the processes of `jax.distributed`, the one that writes the summaries."""
    return jax.process_index() == 0


@contextlib.contextmanager
def study_folder(folder: Path, record: str, runs: Sequence[str]) -> Iterator[None]:
    """Hold a study's folder. A study may be repeated or extended there, but not replaced."""
    path = folder / record
    if path.exists() and not set(archive.read_metadata(path).get("runs", ())) <= set(runs):
        raise InputError(
            f"{folder} holds a study with runs that this one lacks. Repeat the earlier command, "
            "add only seeds or values to it, or choose another folder. A task whose code has "
            "changed needs another folder."
        )
    if not path.exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} is not empty. Choose a new or empty folder.")
    multihost_utils.sync_global_devices("the folder is checked")
    with hold(folder) if is_lead() else contextlib.nullcontext():
        if is_lead():
            archive.write_metadata(path, {"runs": list(runs), **results.environment()})
        yield


def _held_out(result: results.Result) -> dict[str, Any]:
    return scoring.held_out(result.task, result.controller, HELD_OUT_TRIALS)


def complete_all(
    jobs: Sequence[Job],
    folder: Path,
    on_progress: OnBatchProgress | None = None,
    runs_per_chunk: int | None = None,
    score: Callable[[results.Result], dict[str, Any]] = _held_out,
) -> None:
    """Make sure that every job's file exists in the folder, with its held-out scores."""
    distinct = list({job.file: job for job in jobs}.values())
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    # All processes must take the same steps, so the first one's view of the folder counts.
    finished = multihost_utils.broadcast_one_to_all(
        np.array([_is_whole(folder / job.file) for job in distinct])
    )
    groups: dict[Any, list[Job]] = {}
    for job in (job for job, whole in zip(distinct, finished, strict=True) if not whole):
        groups.setdefault(job.shape, []).append(job)
    done = int(finished.sum())
    for group in groups.values():
        first = group[0].recipe.phase(0)
        engine = rollout.resolve_engine(first.task, first.engine, first.trials_per_evaluation)
        slots = _slots(group, runs_per_chunk)
        for start in range(0, len(group), slots):
            chunk = group[start : start + slots]
            searches = [
                Search.start(configure(x.recipe, {"engine": engine}), x.seeds) for x in chunk
            ]
            while (share := searches[0].generation / searches[0].recipe.generations) < 1:
                if on_progress:
                    on_progress(done + share * len(chunk), len(distinct))
                searches = _advance(searches, slots)
            mine = slice(jax.process_index(), None, jax.process_count())
            for job, search in zip(chunk[mine], searches[mine], strict=True):
                result = search.result()
                provenance = result.provenance | {"held_out": score(result)}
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


def _slots(group: Sequence[Job], runs_per_chunk: int | None) -> int:
    """Runs per chunk, in even shares. A CPU device takes one, so any count shares one program."""
    devices = jax.device_count()
    each = _runs_that_fit(group[0].recipe) if many_runs.side_by_side() else 1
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


def _advance(searches: Sequence[Search], slots: int) -> list[Search]:
    searches = [search.ready() for search in searches]
    runs = [(search.key, search.state, search.experiment) for search in searches]
    outcomes = many_runs.run(runs, searches[0].left_in_phase, slots)
    return [search.after(*outcome) for search, outcome in zip(searches, outcomes, strict=True)]


def summary(result: results.Result) -> dict[str, Any]:
    """A stored run's held-out scores and its cost, as part of a table's row."""
    held_out = result.provenance["held_out"]
    names = ("error", *(name for name in held_out["standard_deviations"] if name != "error"))
    return {
        **{name: math.nan if held_out[name] is None else held_out[name] for name in names},
        "steps": int(result.history["steps"].astype(float).sum()),
        "failed_individuals": int(result.history["failures"].sum()),
    }
