"""Start and resume whole runs."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure, describe, dotted
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import ControllerFile, load_controller, save_controller
from ctrnn_synergies.storage.run_folder import RunFolder, hold
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import catalogue, results, scoring
from ctrnn_synergies.studies.compile_cache import cached_compiles
from ctrnn_synergies.studies.recipe import Recipe, as_sources, merged, require_same
from ctrnn_synergies.studies.results import Result
from ctrnn_synergies.studies.search import Search
from ctrnn_synergies.studies.seeding import seed_genomes

_SECONDS_PER_DISPATCH = 0.25  # short enough for a lively progress bar and a prompt Ctrl-C
_SECONDS_PER_CHECKPOINT = 5.0


class Progress(NamedTuple):
    generation: int
    generations: int
    best_fitness: float
    champion_error: float


OnProgress = Callable[[Progress], None]


@cached_compiles()
def make_recipe(
    task: str | rollout.Task, preset: str = "default", settings: Mapping[str, Any] | None = None
) -> Recipe:
    """A checked recipe: a task, one of its presets, and changes by dotted key.

    A task given as an object keeps every setting in which it differs from its class's default.
    """
    name = task if isinstance(task, str) else catalogue.name_of(task)
    is_stock = isinstance(task, str) and name in catalogue.TASKS
    task = catalogue.task_named(name) if isinstance(task, str) else task
    family = name if name in catalogue.TASKS else getattr(task, "presets_of", name)
    changes = catalogue.preset_named(family, preset)
    if family in catalogue.TASKS and not is_stock:
        default = describe(catalogue.task_named(family))
        changes |= {
            key: value for key, value in describe(task).items() if value != default.get(key)
        }
    changes = merged(changes, dotted(settings or {}))
    sources = as_sources(changes.get("attach", ()))
    attached = results.modules_of(sources) | getattr(task, "attached", {})
    task = results.with_attached(task, attached)
    return configure(Recipe(task_name=name, experiment=Experiment(task=task)), changes)


@cached_compiles()
def evolve(
    task: str | rollout.Task | Recipe,
    *,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    on_progress: OnProgress | None = None,
    **more_settings: Any,
) -> Result:
    """Evolve a controller, and score its champion on fresh trials in C MuJoCo.

    `settings` changes the preset by dotted key, and keywords such as `seed`, `generations`,
    `population` and `engine` do the same. With `out`, the run is kept in that new folder, with
    its pictures, and can be resumed after any interruption.
    """
    changes = {**(settings or {}), **more_settings}
    recipe = (
        configure(task, changes) if isinstance(task, Recipe) else make_recipe(task, preset, changes)
    )
    folder = None if out is None else RunFolder(out)
    if folder:
        folder.require_free()
    first = recipe.phase(0)
    engine = rollout.resolve_engine(first.task, first.engine, first.trials_per_evaluation)
    recipe = configure(recipe, {"engine": engine})
    search = Search.start(recipe, seed_genomes(recipe))
    if folder is None:
        return _finish(_continue(search, None, on_progress), None)
    with hold(folder.path):
        folder.require_free()
        if attached := getattr(recipe.experiment.task, "attached", None):
            save_controller(folder.attached, ControllerFile(Controller(modules=attached), {}))
        folder.save_checkpoint(search.checkpoint())
        # Written last: from here on the folder is a run.
        archive.write_metadata(folder.description, recipe.description | results.environment())
        return _finish(_continue(search, folder, on_progress), folder)


@cached_compiles()
def resume(
    path: str | Path,
    *,
    generations: int | None = None,
    task: rollout.Task | None = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Continue a run, up to its own total of generations or a new one.

    On the same CPU and library versions, the result is that of an uninterrupted run, bit for bit.
    Give `task` for a run on a task object that cannot be imported by name.
    """
    folder = RunFolder(path)
    folder.read_description()  # before the lock, which would create the folder
    with hold(folder.path):
        description = folder.read_description()
        attached = (
            load_controller(folder.attached)[0].modules if description.get("attached") else {}
        )
        recipe = results.stored_recipe(description, attached, task, folder.path)
        if generations is not None:
            recipe = configure(recipe, {"generations": generations})
        search = Search.restore(recipe, folder.load_checkpoint())
        if recipe.generations < search.generation:
            raise InputError(
                f"The run has done {search.generation} generations already. The number to give is "
                f"the new total, so it cannot be {recipe.generations}."
            )
        archive.write_metadata(folder.description, description | recipe.description)
        return _finish(_continue(search, folder, on_progress), folder)


def complete(recipe: Recipe, out: str | Path, on_progress: OnProgress | None = None) -> Result:
    """The recipe's finished run in this folder: started, continued or just loaded, as needed."""
    folder = RunFolder(out)
    if not folder.description.exists():
        return evolve(recipe, out=out, on_progress=on_progress)
    # Paths may be spelt differently, and "auto" has been resolved.
    ignored = dict.fromkeys(("engine", "attach", "start_from"))
    require_same(out, folder.read_description()["settings"] | ignored, describe(recipe) | ignored)
    task = recipe.experiment.task
    if folder.evaluation.exists():
        return results.load(out, task=task)
    return resume(out, task=task, on_progress=on_progress)


def _continue(search: Search, folder: RunFolder | None, on_progress: OnProgress | None) -> Search:
    count, saved_at, saved = 1, time.monotonic(), search
    try:
        while search.generation < search.recipe.generations:
            began = time.monotonic()
            search = search.advance(count)
            latest, now = search.history[-1], time.monotonic()
            rate = len(latest["generation"]) / max(now - began, 1e-6)
            count = max(1, int(rate * _SECONDS_PER_DISPATCH))
            if on_progress:
                figures = (float(latest[name][-1]) for name in ("best_fitness", "champion_error"))
                on_progress(Progress(search.generation, search.recipe.generations, *figures))
            if folder and now - saved_at > _SECONDS_PER_CHECKPOINT:
                _save(search, folder)
                saved_at, saved = time.monotonic(), search
    except KeyboardInterrupt:
        if folder and search is not saved:
            with contextlib.suppress(OSError):  # the last checkpoint still stands
                _save(search, folder)
        raise
    return search


def _save(search: Search, folder: RunFolder) -> Result:
    folder.evaluation.unlink(missing_ok=True)  # it describes an earlier champion
    folder.save_checkpoint(search.checkpoint())
    result = dataclasses.replace(search.result(), folder=folder.path)
    save_controller(folder.champion, result.stored._replace(history={}, champions={}))
    return result


def _finish(search: Search, folder: RunFolder | None) -> Result:
    result = _save(search, folder) if folder else search.result()
    evaluation = scoring.evaluate(result)
    result = dataclasses.replace(result, evaluation=evaluation)
    if folder:
        from ctrnn_synergies.studies.pictures import plot  # matplotlib is slow to import

        write_table(folder.history, result.history)
        plot(result)
        archive.write_metadata(folder.evaluation, evaluation)  # marks the run as finished
    return result
