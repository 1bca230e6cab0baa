"""A finished or unfinished run, or a shipped controller, and fresh trials for it."""

import dataclasses
import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from jax.flatten_util import ravel_pytree

from ctrnn_synergies import rollout
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.rollout import chosen
from ctrnn_synergies.rollout.task import TASKS
from ctrnn_synergies.storage.controller_file import ControllerFile, save_controller, with_their_code
from ctrnn_synergies.studies.recipe import Recipe, known_models
from ctrnn_synergies.studies.sources import open_source
from ctrnn_synergies.studies.stored import StoredRun

MAX_TEST_TRIALS = 100_000
_TEST_SEED = 0x7E57


@dataclasses.dataclass(frozen=True, repr=False)
class Result:
    """A champion and where it came from. `evolve`, `resume` and `load` return one.

    >>> list(load("pretrained:stroke-up").evolved_modules)
    ['up']

    `evaluation` has its scores on fresh trials in C MuJoCo, once its run has finished, and `folder`
    is where that run is kept. Its `controller`, `task` and `recipe` import the user's own code that
    they need, on first use. `history` has a row for each generation.
    """

    stored: ControllerFile
    folder: Path | None = None
    evaluation: dict[str, Any] | None = None
    # For those that cannot be found by their names.
    known_task: rollout.Task | None = None
    known_optimiser: Any = None
    known_recipe: Recipe | None = None

    @functools.cached_property
    def controller(self) -> Controller:
        stored, task = self.stored.controller, self.known_task and TASKS.find(self.known_task)
        return stored.with_modules(with_their_code(stored.modules, known_models(task), self.folder))

    @property
    def provenance(self) -> dict[str, Any]:
        """The task's name, every setting, and the champion's generation and validation error."""
        return self.stored.provenance

    @functools.cached_property
    def history(self) -> pd.DataFrame:
        """One row per generation. A shipped controller has none."""
        return pd.DataFrame(self.stored.history)

    @property
    def _run(self) -> StoredRun:
        known = self.known_task, self.known_optimiser
        return StoredRun(self.provenance, self.stored.attached, self.folder, *known)

    @functools.cached_property
    def recipe(self) -> Recipe:
        return self.known_recipe or self._run.recipe()

    @functools.cached_property
    def task(self) -> rollout.Task:
        """The task on which the champion was chosen and is tested."""
        return self._task_of(self.provenance["phase"])

    def _task_of(self, phase: int) -> rollout.Task:
        return (
            self.known_recipe.phase(phase).judged_task
            if self.known_recipe
            else self._run.task(phase)
        )

    @property
    def evolved_modules(self) -> dict[str, Module]:
        return {name: self.controller.modules[name] for name in self.provenance["evolved"]}

    def champions(self, generations: Iterable[int] | None = None) -> dict[int, Controller]:
        """Everyone who held the title, by the generation in which they took it.

        With `generations`, only those who held it at the end of one of these.
        """
        places = {tuple(map(int, name.split("/"))): x for name, x in self.stored.champions.items()}
        if generations is not None:
            holders = {max((x for x in places if x[1] <= n), default=()) for n in generations}
            places = {place: x for place, x in places.items() if place in holders}
        blanks = {phase: self._task_of(phase).controller for phase in {x[0] for x in places}}
        champions = {}
        for (phase, generation), numbers in sorted(places.items()):
            blank = blanks[phase]
            genome, statistics = np.split(numbers, [blank.gene_count])
            known = ravel_pytree(blank.statistics)[1](statistics)
            champions[generation] = blank.with_statistics(known).decode(genome)
        return champions

    def save(self, path: str | Path) -> Path:
        """Write the champion, its settings, history and scores to the `.npz` file at `path`.

        The file serves wherever a source is asked for, as in `load`, `attach` and `start_from`.
        """
        path = Path(path)
        if path.suffix != ".npz":
            raise InputError(f"A result is saved as an .npz file, not as {path.name!r}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        provenance = self.provenance | {"held_out": self.evaluation}
        save_controller(path, self.stored._replace(provenance=provenance))
        return path

    def __fspath__(self) -> str:
        if self.folder is None:
            raise InputError(
                "Only a stored run can be named here. Give `evolve` an `out`, or use `result.save`."
            )
        return str(self.folder)

    def __repr__(self) -> str:
        scores = self.evaluation or {}
        error = f", error={scores['error']:.4g}" if "error" in scores else ""
        folder = f", folder={str(self.folder)!r}" if self.folder else ""
        return (
            f"Result({self.provenance['task']!r}, generations={len(self.history)}{error}{folder})"
        )


Source = str | Path | Result


def load(source: Source, *, task: rollout.Task | None = None, optimiser: Any = None) -> Result:
    """The public `load`, for a source of one champion."""
    if not isinstance(source, Result):
        return Result(*open_source(source), task, optimiser)
    if task is None and optimiser is None:
        return source
    known = task or source.known_task, optimiser or source.known_optimiser
    return Result(source.stored, source.folder, source.evaluation, *known)


def fresh_trials(task: rollout.Task, count: int | chosen.Rows, seed: int = 0) -> rollout.Trials:
    """Trials that neither training nor the choice of a champion has seen.

    In place of their `count`, a list of dicts chooses some of each one's numbers.
    """
    if not isinstance(count, int | np.integer):
        rows, task = chosen.as_rows(count), rollout.as_task(task)
        columns = chosen.columns_of(rows)
        return chosen.with_chosen(task, fresh_trials(task, len(rows), seed), columns)
    if not 1 <= count <= MAX_TEST_TRIALS or not 0 <= seed < 2**32:
        raise InputError(
            f"Give 1 to {MAX_TEST_TRIALS:,} trials and a seed from 0 to 2**32 - 1, "
            f"not {count} and {seed}."
        )
    key = jax.random.fold_in(jax.random.key(_TEST_SEED), np.uint32(seed))
    return _draw_test_trials(rollout.as_task(task), key, count)


@functools.partial(jax.jit, static_argnums=2)
def _draw_test_trials(task: rollout.Task, key: jax.Array, count: int) -> rollout.Trials:
    return rollout.Trials.draw(task.test_trial, key, count)
