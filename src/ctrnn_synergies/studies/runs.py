"""Start and resume whole runs."""

import contextlib
import dataclasses
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure, describe, dotted
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import ControllerFile, load_controller, save_controller
from ctrnn_synergies.storage.run_folder import RunFolder, locked
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import diagnosis, identity, presets, results, scoring
from ctrnn_synergies.studies.continuation import search_after
from ctrnn_synergies.studies.first_genomes import first_genomes
from ctrnn_synergies.studies.hardware import hardware_for
from ctrnn_synergies.studies.progress import shows_progress
from ctrnn_synergies.studies.recipe import Recipe, merged
from ctrnn_synergies.studies.results import Result
from ctrnn_synergies.studies.search import Search
from ctrnn_synergies.studies.stored import StoredRun, class_defaults
from ctrnn_synergies.studies.watching import OnGeneration, OnProgress, Progress, Watcher
from ctrnn_synergies.studies.whole_call import whole_call

_SECONDS_PER_DISPATCH = 0.25  # short enough for a lively progress bar and a prompt Ctrl-C
_SECONDS_PER_CHECKPOINT = 5.0


@shows_progress("generation", Progress.for_a_bar)
@whole_call()
def evolve(
    task: str | rollout.Task | Recipe,
    *,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    on_progress: OnProgress | None = None,
    on_generation: OnGeneration | None = None,
    stop_at_error: float | None = None,
    **more_settings: Any,
) -> Result:
    """Evolve a controller, and score its champion on fresh trials in C MuJoCo.

        result = evolve("stroke-up", seed=1, settings={"fitness.k": 50}, out="runs/up")

    `task` is a built-in name, `module:object`, an object or a recipe. `settings` changes its
    `preset` by dotted key, and keywords such as `seed`, `generations`, `population` and
    `optimiser` do the same. With `out`, the run is kept in that new folder, with its pictures, and
    can be resumed after any interruption.

    `on_generation` gets each row of the history as a dict. The run ends early, and otherwise as
    usual, once that returns True or the champion's validation error is at most `stop_at_error`.
    A terminal or a notebook shows a progress bar. `on_progress=False` hides it, and a function in
    its place is called a few times a second.
    """
    watcher = Watcher(on_progress, on_generation, stop_at_error)
    changes = merged(dotted(settings or {}), dotted(more_settings))
    recipe = identity.stamped(presets.make_recipe(task, preset, changes))
    return _run_in(out, recipe, lambda: Search.start(recipe, first_genomes(recipe)), watcher)


def _run_in(
    out: str | Path | None, recipe: Recipe, start: Callable[[], Search], watcher: Watcher
) -> Result:
    folder = None if out is None else RunFolder(out)
    if folder:
        folder.require_free()
    device, (engine, *_) = hardware_for(recipe)
    with jax.default_device(device):
        return _begin(start(), folder, engine, watcher)


def _begin(
    search: Search, folder: RunFolder | None, engine: rollout.Engine, watcher: Watcher
) -> Result:
    recipe = search.recipe
    if folder is None:
        return _finish(_continue(search, None, watcher), None, engine)
    with locked(folder.path):
        folder.require_free()
        if attached := recipe.experiment.task.attached:
            save_controller(folder.attached, ControllerFile(Controller(modules=attached), {}))
        folder.save_checkpoint(search.checkpoint())
        _describe(recipe, engine, folder)  # last: from here on the folder is a run
        return _finish(_continue(search, folder, watcher), folder, engine)


def _describe(recipe: Recipe, engine: rollout.Engine, folder: RunFolder) -> None:
    facts = {"engine": engine, "code": identity.code_of(recipe), **identity.environment()}
    defaults = class_defaults(recipe.experiment.task)
    archive.write_metadata(folder.description, recipe.description | facts | {"defaults": defaults})


@shows_progress("generation", Progress.for_a_bar)
@whole_call()
def resume(
    path: str | Path,
    *,
    generations: int | None = None,
    task: rollout.Task | None = None,
    optimiser: Any = None,
    out: str | Path | None = None,
    on_progress: OnProgress | None = None,
    on_generation: OnGeneration | None = None,
    stop_at_error: float | None = None,
) -> Result:
    """Continue the run at `path`, up to its own total of `generations` or a new one.

    On the same CPU and library versions, the result is that of an uninterrupted run, bit for bit.
    If the task's code, model or constants have changed, the champion is judged again, with a
    warning. Give `task` or `optimiser` for an object that cannot be imported by name.
    `on_progress`, `on_generation` and `stop_at_error` are as in `evolve`.

    `path` may also be the file of a sweep's run. That has no population, so a new search goes on
    from its champion. The file stays as it is, and `out` names a new folder for the longer run.
    """
    watcher = Watcher(on_progress, on_generation, stop_at_error)
    folder = RunFolder(path)
    if not folder.description.exists():
        result = results.load(path)
        if not result.stored.history:
            raise InputError(
                f"{path} has no history to continue. Begin a run with start_from set to it."
            )
        stored = StoredRun(result.provenance, result.stored.attached, None, task, optimiser)
        recipe = _extended(stored, generations, len(result.history))
        result = results.load(result, task=task)
        return _run_in(out, recipe, lambda: search_after(result, recipe), watcher)
    if out is not None:
        raise InputError(f"The run in {path} continues in its own folder, so leave out `out`.")
    with locked(folder.path), contextlib.ExitStack() as stack:
        description = folder.read_description()
        has_attached = description.get("attached")
        attached = load_controller(folder.attached).controller.modules if has_attached else {}
        stored = StoredRun(description, attached, folder.path, task, optimiser)
        checkpoint = folder.load_checkpoint()
        recipe = _extended(stored, generations, checkpoint.generation)
        search = Search.restore(recipe, checkpoint)
        was_float64 = checkpoint.population.dtype == float
        device, (engine, *_) = hardware_for(recipe)
        stack.enter_context(jax.default_device(device))
        if (
            caught_up := _caught_up(search, description.get("code", {}), was_float64)
        ) is not search:
            folder.evaluation.unlink(missing_ok=True)
            for _ in range(2):  # both files, or a kill could bring back the old judgement
                folder.save_checkpoint(caught_up.checkpoint())
        _describe(recipe, engine, folder)
        return _finish(_continue(caught_up, folder, watcher), folder, engine)


def _extended(stored: StoredRun, generations: int | None, done: int) -> Recipe:
    stored.require_no_other_settings()
    changes = {} if generations is None else {"generations": generations}
    recipe = identity.stamped(configure(stored.recipe(), changes))
    if recipe.generations < done:
        raise InputError(
            f"The run has done {done} generations already. The number to give is the new total, "
            f"so it cannot be {recipe.generations}."
        )
    return recipe


def _caught_up(search: Search, then: Mapping[str, Any], was_float64: bool) -> Search:
    """The search as it must go on, if its code is no longer that with which it was stored."""
    now = identity.code_of(search.recipe)
    then = {"x64": was_float64, "task": "?" * bool(now["task"]), **then}
    changed = [
        name for name in ("x64", "task", "optimiser") if then.get(name, now[name]) != now[name]
    ]
    if not changed:
        return search
    again = search.judged_again()
    before, after = (float(x.state.champion.error) for x in (search, again))
    # Another release traces the same code differently, so then only behaviour can tell.
    is_sure = then.get("library") == now["library"] or "x64" in changed
    if not is_sure and np.isclose(before, after, rtol=1e-3, atol=1e-6):
        return search
    what = {
        "task": "The task's code, model or constants",
        "optimiser": "The optimiser's code",
        "x64": "The x64 setting",
    }
    errors = (
        f": its validation error was {before:.4g} and is now {after:.4g}" if before < np.inf else ""
    )
    warnings.warn(
        f"{what[changed[0]]} changed since this run was stored, so its champion was judged again"
        f"{errors}. The search goes on from its champion and its population.",
        stacklevel=2,
    )
    return again.begun_afresh()


def complete(recipe: Recipe, out: str | Path, on_progress: OnProgress | None = None) -> Result:
    """The recipe's finished run in this folder: started, continued or just loaded, as needed."""
    folder = RunFolder(out)
    if not folder.description.exists():
        return evolve(recipe, out=out, on_progress=on_progress)
    wanted = describe(recipe)
    for key, value in folder.read_description()["settings"].items():
        # Paths may be spelt differently.
        if value != wanted.get(key) and key not in ("engine", "attach", "start_from"):
            raise InputError(
                f"{out} holds work with {key} = {value}, not {wanted.get(key)}. Repeat the "
                "earlier command to continue it, or choose another folder."
            )
    task = recipe.experiment.task
    if folder.evaluation.exists():
        return results.load(out, task=task)
    return resume(out, task=task, on_progress=on_progress)


def _continue(search: Search, folder: RunFolder | None, watcher: Watcher) -> Search:
    count, saved_at, saved, stop = 1, time.monotonic(), search, None
    try:
        while stop is None and search.generation < search.recipe.generations:
            began, before = time.monotonic(), search
            search = before.advance(count)
            done, now = search.generation - before.generation, time.monotonic()
            count = max(1, int(done / max(now - began, 1e-6) * _SECONDS_PER_DISPATCH))
            stop = watcher.rows_until_stop(search.history[-1])
            if stop is not None and stop < done:  # they come out the same a second time
                search = before.advance(stop)
            watcher.report(search.history[-1], search.recipe.generations)
            if diagnosis.is_hopeless(search):
                if folder:
                    _save(search, folder)
                raise InputError(diagnosis.complaint(search))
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


def _finish(search: Search, folder: RunFolder | None, engine: rollout.Engine) -> Result:
    result = _save(search, folder) if folder else search.result()
    evaluation = scoring.evaluate(result)
    result = dataclasses.replace(result, evaluation=evaluation)
    if engine != "mujoco":
        scoring.warn_if_simulators_part(result, evaluation)
    if folder:
        from ctrnn_synergies.studies.pictures import plot  # matplotlib is slow to import

        write_table(folder.history, result.history)
        plot(result)
        archive.write_metadata(folder.evaluation, evaluation)  # marks the run as finished
    return result
