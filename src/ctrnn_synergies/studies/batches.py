"""Complete many runs as a few batched programs, keeping each one as soon as it is finished."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import describe
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution import many_runs
from ctrnn_synergies.evolution.optimiser import Genomes
from ctrnn_synergies.rollout.batch import MAX_BATCH
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import save_controller
from ctrnn_synergies.storage.run_folder import hold
from ctrnn_synergies.studies import catalogue, results, scoring
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.search import Search
from ctrnn_synergies.studies.seeding import seed_genomes

MAX_RUNS = 100_000
HELD_OUT_TRIALS = 64
_CPU_STEPS_PER_CHUNK = 1e9  # for each device: what a kill can cost
_MAX_NUMBERS_PER_CHUNK = 2e8  # for each device

# Called with the number of runs done, which may be fractional, and their total.
OnBatchProgress = Callable[[float, int], None]


@dataclasses.dataclass(frozen=True)
class Job:
    recipe: Recipe
    seeds: Genomes | None = None

    @functools.cached_property
    def file(self) -> str:
        """Named by all that decides the result, so finished work is found and never mistaken."""
        stated = describe(self.recipe) | dict.fromkeys(("attach", "start_from"))
        digest = hashlib.sha256(json.dumps([self.recipe.task_name, stated]).encode())
        task = self.recipe.experiment.task
        if self.recipe.task_name not in catalogue.TASKS:
            digest.update(_code_digest(task))
        for leaf in jax.tree.leaves((getattr(task, "attached", None), self.seeds)):
            digest.update(np.asarray(leaf, np.float32).tobytes())
        return f"runs/seed-{self.recipe.seed}-{digest.hexdigest()[:16]}.npz"

    @property
    def shape(self) -> Any:
        """Jobs with equal shapes share a compiled program."""
        recipe = self.recipe
        phases = range(len(recipe.phases) + 1)
        return tuple((jax.tree.structure(recipe.phase(n)), recipe.phase_end(n)) for n in phases)


def jobs_over_seeds(recipe: Recipe, count: int) -> list[Job]:
    """The runs that `evolve` would make with this many consecutive seeds."""
    inherited = seed_genomes(recipe) if recipe.start_from else None  # the same for every seed
    return [
        Job(each, seed_genomes(each) if inherited is None else inherited)
        for each in recipe.over_seeds(count)
    ]


_code_digests: dict[Any, bytes] = {}


def _code_digest(task: rollout.Task) -> bytes:
    """Changes when a user edits their task's code or MJCF, which no setting would show."""

    def everything(task: rollout.Task, key: jax.Array) -> Any:
        genomes = task.controller.random_genome(key)[None]
        trials = [rollout.Trials.draw(x, key, 1) for x in (task.training_trial, task.test_trial)]
        return rollout.evaluate(task, genomes, trials[0], engine="xla"), trials[1]

    shape = jax.tree.structure(task)
    if shape not in _code_digests:
        program = jax.jit(everything).lower(task, jax.random.key(0)).as_text()
        # The numbers in its inner functions' names depend on what else was traced before.
        _code_digests[shape] = hashlib.sha256(re.sub(r"@[\w.]+", "@", program).encode()).digest()
    return _code_digests[shape]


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
        engine = rollout.resolve_engine(first.task, first.engine)
        slots = _slots(group, runs_per_chunk)
        for start in range(0, len(group), slots):
            chunk = group[start : start + slots]
            searches = [Search.start(job.recipe, job.seeds) for job in chunk]
            while (share := searches[0].generation / searches[0].recipe.generations) < 1:
                if on_progress:
                    on_progress(done + share * len(chunk), len(distinct))
                searches = _advance(searches, slots)
            mine = slice(jax.process_index(), None, jax.process_count())
            for job, search in zip(chunk[mine], searches[mine], strict=True):
                result = search.result()
                settings = result.provenance["settings"] | {"engine": engine}  # never "auto"
                provenance = result.provenance | {"settings": settings, "held_out": score(result)}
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
    """Runs per chunk: even shares that fit each device's memory."""
    recipe, devices = group[0].recipe, jax.device_count()
    experiment = recipe.phase(0)
    rollouts = experiment.population * experiment.trials_per_evaluation
    genes = experiment.task.controller.gene_count
    # Lanes hold parameters, and a gradient its saved states. CMA-ES holds genes squared.
    numbers = (
        rollouts * (genes + 50 * (experiment.horizon or 2)) + 4 * genes**2 + 20 * recipe.generations
    )
    steps = rollouts * experiment.task.longest_trial * recipe.generations
    wanted = MAX_BATCH / rollouts if many_runs.side_by_side() else _CPU_STEPS_PER_CHUNK / steps
    limit = runs_per_chunk or devices * max(1, int(min(wanted, _MAX_NUMBERS_PER_CHUNK / numbers)))
    return devices * math.ceil(len(group) / math.ceil(len(group) / limit) / devices)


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
