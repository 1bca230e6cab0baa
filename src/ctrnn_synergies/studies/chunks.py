"""Divide a study's unfinished runs into chunks that each go through their generations together."""

import math
import uuid
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from ctrnn_synergies import devices, fuse
from ctrnn_synergies.evolution import generation, many_runs
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.evolution.many_runs import Team
from ctrnn_synergies.fuse.cpu import thread_count
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.chunk_file import load_chunk, runs_in
from ctrnn_synergies.storage.run_folder import Checkpoint
from ctrnn_synergies.studies.hardware import Hardware, hardware_for
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.recipe import Recipe

# This many fill the largest cards twice. More would only leave the host idle for longer.
_ROLLOUTS_PER_DEVICE = 65_536
_HISTORY_ROWS_PER_DEVICE = 5_000_000  # some 500 MB on the host
_SHORT_RUN = 32  # generations, below which a CPU's chunk takes several runs for each core
_SHARE_OF_MEMORY = 0.7


class Chunk(NamedTuple):
    jobs: Sequence[Job]
    team: Team
    hardware: Hardware
    path: Path  # of its checkpoint
    checkpoints: Sequence[Checkpoint]  # from which its runs go on, if they have begun


def _checkpoint_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("runs/*.checkpoint"))


def remove_spent_checkpoints(folder: Path) -> None:
    """Those of unfinished runs stay, since they may belong to a later step of the same study."""
    for path in _checkpoint_files(folder):
        if all((folder / run).exists() for run in runs_in(path)):
            path.unlink()


def divided(jobs: Sequence[Job], folder: Path, runs_per_chunk: int | None) -> Iterator[Chunk]:
    """Runs that an earlier call had begun come first."""
    begun = _latest_checkpoints(folder)
    groups: dict[Any, list[Job]] = {}
    for job in jobs:
        done = begun[job.file].generation if job.file in begun else 0
        groups.setdefault((done, job.shape), []).append(job)
    for (done, _), group in sorted(groups.items(), key=lambda item: -item[0][0]):
        hardware = hardware_for(group[0].recipe, len(group))
        with jax.default_device(hardware.device):
            team = _team(group, hardware, runs_per_chunk)
        for start in range(0, len(group), team.slots):
            members = group[start : start + team.slots]
            path = folder / "runs" / f"{uuid.uuid4().hex}.checkpoint"
            yield Chunk(members, team, hardware, path, [begun.pop(x.file) for x in members if done])


def _latest_checkpoints(folder: Path) -> dict[str, Checkpoint]:
    found: list[tuple[str, Checkpoint]] = []
    for path in _checkpoint_files(folder):
        try:
            found += load_chunk(path).items()
        except archive.DamagedFileError:
            warnings.warn(f"{path} is damaged, so its runs begin again.", stacklevel=2)
    return dict(sorted(found, key=lambda item: item[1].generation))


def _team(group: Sequence[Job], hardware: Hardware, runs_per_chunk: int | None) -> Team:
    """Chunks of even size. On a CPU, any size shares one program."""
    count, recipe = len(devices.of_this_kind()), group[0].recipe
    together = many_runs.side_by_side()
    # C MuJoCo has its own threads, and one set of buffers for them.
    in_threads = count == 1 and not together and not hardware.uses_c_mujoco
    if together:
        each = runs_that_fit(recipe)
    elif in_threads:
        each = min(thread_count() * max(1, _SHORT_RUN // recipe.generations), _fit_on_cpu(recipe))
    else:
        each = 1
    chunks = math.ceil(len(group) / (runs_per_chunk or count * each))
    return Team(count * math.ceil(len(group) / chunks / count), in_threads)


def _fit_on_cpu(recipe: Recipe) -> int:
    """A CPU's kernel has scratch for each thread and not for each rollout, so states decide."""
    state = generation.init.eval_shape(jax.random.key(0), recipe.phase(0))
    size = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(state))
    return max(1, devices.memory_bytes() // (4 * size))


def runs_that_fit(recipe: Recipe) -> int:
    """Side by side on one device, in the most demanding of the phases."""
    phases = recipe.experiments_reached
    rollouts = min(x.population * x.trials_per_evaluation for x in phases)
    limits = (
        _ROLLOUTS_PER_DEVICE / rollouts,
        _HISTORY_ROWS_PER_DEVICE / recipe.generations,
        _SHARE_OF_MEMORY * devices.memory_bytes() / max(map(_bytes_per_run, phases)),
    )
    return max(1, int(min(limits)))


def _bytes_per_run(experiment: Experiment) -> int:
    key = jax.random.key(0)
    state = generation.init.eval_shape(key, experiment)
    return fuse.peak_bytes(generation.loop.trace(key, state, experiment, 1).jaxpr)
