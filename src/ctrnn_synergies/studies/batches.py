"""Complete many runs in chunks. The host stores and scores one chunk while the next one runs."""

import collections
import functools
import time
import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from ctrnn_synergies import devices
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout import batch
from ctrnn_synergies.rollout.task import Score, Task
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.chunk_file import save_chunk
from ctrnn_synergies.storage.controller_file import save_controller
from ctrnn_synergies.storage.tables import named_beside
from ctrnn_synergies.studies import chunks, diagnosis, results, scoring
from ctrnn_synergies.studies.chunks import Chunk
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.search import Search, champions_of, ready, results_of, started
from ctrnn_synergies.studies.study_folder import Scorer, adopt_older_runs, is_lead

MAX_RUNS = 100_000
HELD_OUT_TRIALS = 64
# A kill loses at most the time between two checkpoints and two dispatches.
_SECONDS_PER_CHECKPOINT, _SECONDS_PER_DISPATCH = 20.0, 8.0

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
    only_scoring: Collection[str] | None = None,
) -> None:
    """Make sure that every job's file exists in the folder, with its held-out scores.

    If `only_scoring` names some files, the others get their scores from the training engine.
    """
    distinct = list({job.file: job for job in jobs}.values())
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    if is_lead() and (missing := [job for job in distinct if not (folder / job.file).exists()]):
        adopt_older_runs(missing, folder, score)
    finished = _agreed(np.array([_is_whole(folder / job.file) for job in distinct]))
    unfinished = [job for job, whole in zip(distinct, finished, strict=True) if not whole]
    work = _Work(folder, score, only_scoring, on_progress, len(distinct), int(finished.sum()))
    try:
        for chunk in chunks.divided(unfinished, folder, runs_per_chunk):
            with jax.default_device(chunk.hardware.device):
                work.finish(chunk, work.search(chunk))
    finally:
        work.do_all_chores()
    multihost_utils.sync_global_devices("every run is stored")
    if is_lead():
        chunks.remove_spent_checkpoints(folder)
        for draft in folder.glob("runs/.*.partial"):
            draft.unlink()
    multihost_utils.sync_global_devices("the folder is tidy")
    work.report(0)


def _agreed(value: Any) -> Any:
    """All processes must take the same steps, so the first one's view counts."""
    return multihost_utils.broadcast_one_to_all(value) if jax.process_count() > 1 else value


def _is_whole(path: Path) -> bool:
    try:
        archive.read_archive(path)
    except (FileNotFoundError, archive.DamagedFileError):
        return False
    return True


class _Work:
    def __init__(
        self,
        folder: Path,
        score: Scorer,
        only_scoring: Collection[str] | None,
        on_progress: OnBatchProgress | None,
        total: int,
        done: int,
    ) -> None:
        self.folder, self.score, self.only_scoring = folder, score, only_scoring
        self.on_progress, self.total, self.done = on_progress, total, done
        self.chores: collections.deque[Callable[[], Any]] = collections.deque()

    def report(self, under_way: float) -> None:
        if self.on_progress:
            self.on_progress(self.done + under_way, self.total)

    def do_a_chore(self) -> bool:
        if not self.chores:
            return False
        with jax.default_device(devices.host()):
            self.chores.popleft()()
        return True

    def do_all_chores(self) -> None:
        while self.do_a_chore():
            pass

    def search(self, chunk: Chunk) -> Sequence[Search]:
        """The chunk's runs at their last generation, or where all of them proved hopeless."""
        if chunk.hardware.uses_c_mujoco:  # it would share its buffers with the chores
            self.do_all_chores()
        jobs, team = chunk.jobs, chunk.team
        searches: Sequence[Search] = [
            Search.restore(job.recipe, x) for job, x in zip(jobs, chunk.checkpoints, strict=False)
        ] or started([(job.recipe, job.first) for job in jobs], team.each)
        count, saved_at = 1, time.monotonic()
        while not _is_over(searches):
            self.report(len(jobs) * searches[0].generation / jobs[0].recipe.generations)
            if searches[0].left_in_phase == 0:
                searches, count = ready(searches, team.each), 1
            count = min(count, searches[0].left_in_phase, _left_in_stretch(searches[0]))
            rows = [(x.key, x.state, x.experiment) for x in searches]
            outcomes, seconds = team.run(generation.loop, rows, count, meanwhile=self.do_a_chore)
            searches = [x.after(*outcome) for x, outcome in zip(searches, outcomes, strict=True)]
            fitting = np.clip(count * _SECONDS_PER_DISPATCH / max(seconds, 1e-6), 1, 10**6)
            count = int(_agreed(np.int32(fitting)))
            if is_lead() and time.monotonic() - saved_at > _SECONDS_PER_CHECKPOINT:
                self.chores.appendleft(functools.partial(self._save, chunk, searches))
                saved_at = time.monotonic()
        return searches

    def _save(self, chunk: Chunk, searches: Sequence[Search]) -> None:
        chunks.remove_spent_checkpoints(self.folder)
        checkpoints = (x.checkpoint(with_population=False) for x in searches)
        save_chunk(chunk.path, {x.file: y for x, y in zip(chunk.jobs, checkpoints, strict=True)})

    def finish(self, chunk: Chunk, searches: Sequence[Search]) -> None:
        each = chunk.team.each
        champions = champions_of(searches, each)
        estimates = [None] * len(searches)
        if self.only_scoring is not None and not chunk.hardware.uses_c_mujoco:
            rows = [(x.experiment, best) for x, best in zip(searches, champions, strict=True)]
            estimates, _ = chunk.team.run(_on_the_training_engine, rows, meanwhile=self.do_a_chore)
        self.do_all_chores()  # so that no more than one chunk waits in memory
        runs = zip(
            chunk.jobs, searches, results_of(searches, champions, each), estimates, strict=True
        )
        mine = list(runs)[jax.process_index() :: jax.process_count()]
        self.chores.extend(functools.partial(self._store, *run) for run in mine)
        self.done += len(searches)

    def _store(
        self, job: Job, search: Search, result: results.Result, estimate: Score | None
    ) -> None:
        facts: dict[str, Any] = {}
        if estimate is not None:
            facts["held_out"] = scoring.summarised(estimate, result.stored.controller, scoring.MJX)
            facts["error_in_mjx"] = facts["held_out"]["error"]
        if estimate is None or job.file in (self.only_scoring or ()):
            facts["held_out"] = self.score(result)
        if diagnosis.is_hopeless(search):
            facts["failure"] = diagnosis.complaint(search)
            warnings.warn(f"In {job.file}: {facts['failure']}", stacklevel=2)
        stored = result.stored._replace(provenance=result.provenance | facts)
        save_controller(self.folder / job.file, stored)


def _left_in_stretch(search: Search) -> int:
    """Hopeless runs stop only between stretches, so that where they stop owes nothing to timing."""
    most = generation.MAX_GENERATIONS_PER_DISPATCH
    return most - search.generation % most


def _is_over(searches: Sequence[Search]) -> bool:
    first = searches[0]
    may_stop = _left_in_stretch(first) == generation.MAX_GENERATIONS_PER_DISPATCH
    return first.generation >= first.recipe.generations or (
        may_stop and all(map(diagnosis.is_hopeless, searches))
    )


@jax.jit
def _on_the_training_engine(experiment: Experiment, champion: generation.Champion) -> Score:
    """The champion's scores in the trials of `held_out`."""
    task, (genome, _, _, statistics) = experiment.judged_task, champion
    trials = results.fresh_trials(task, HELD_OUT_TRIALS)
    scores = batch.outcomes(task, genome[None], trials, statistics, experiment.engine).score
    return jax.tree.map(lambda x: x[0], scores)


def summary(result: results.Result, taken: Collection[str] = ()) -> dict[str, Any]:
    """A stored run's held-out scores and its cost, as part of a row that has other columns too."""
    return summary_of(result.evaluation, result.stored.history, taken)


def summary_of(scores: Any, history: Any, taken: Collection[str]) -> dict[str, Any]:
    own = {"error": scores["error"]}
    steps = int(np.sum(history["steps"], dtype=float))
    costs = {
        "simulated_steps" if "steps" in taken else "steps": steps,
        "failed_individuals": int(history["failures"].sum()),
    }
    metrics = {name: scores[name] for name in scores["standard_deviations"] if name != "error"}
    return own | named_beside({*taken, *own, *costs}, metrics) | costs
