"""Pictures and films of a champion, always as C MuJoCo runs it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure

from ctrnn_synergies import rollout
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.plots import animation, fetching, figures, gif, learning, pen_paths
from ctrnn_synergies.studies import results
from ctrnn_synergies.studies.compile_cache import cached_compiles
from ctrnn_synergies.studies.results import Result, Source
from ctrnn_synergies.tasks import fetch_scores
from ctrnn_synergies.tasks.fetch import Fetch, Locomotion
from ctrnn_synergies.tasks.fetch_schedules import Schedule

_SECONDS_PER_FRAME, _MAX_FRAMES = 0.06, 500
_FILMED_DISTANCE = 3.92  # the chapter's example


@cached_compiles()
def plot(source: Source, out: str | Path | None = None) -> list[Path]:
    """Save the fitness curve and what the champion does, by default in the run's folder."""
    result = results.load(source)
    name = result.provenance["task"]
    title = f"{name}, seed {result.recipe.seed}"
    folder = Path(out or result.folder or f"plots/{name.replace(':', '-')}")
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    if len(result.history):
        curves = learning.learning_curves(result.history, title)
        files.append(figures.save(curves, folder / "fitness.png"))
    if hasattr(result.task, "showcase"):
        picture = pen_paths.pen_picture(result.task, result.controller, title)
        files.append(figures.save(picture, folder / "strokes.png"))
    if isinstance(result.task, Fetch):
        files += _fetch_pictures(result, result.task, title, folder)
    return files


def _fetch_pictures(result: Result, task: Fetch, title: str, folder: Path) -> Iterator[Path]:
    place = None
    if not isinstance(task, Locomotion):
        scores = result.evaluation or fetch_scores.report(task, result.controller)
        yield figures.save(_map_picture(task, scores, title), folder / "generalisation.png")
        place = task.places(np.nan_to_num(min(scores["confirmed_distance"], _FILMED_DISTANCE)))[0]
    states = _states(result, place, 0)
    down = jax.jit(jax.vmap(lambda x: [task.body.touches(x, foot) for foot in task.body.feet]))
    gait = fetching.footfalls(title, task.body.feet, np.array(down(states)).T, task.body.timestep)
    yield figures.save(gait, folder / "gait.png")
    yield _film(result, states, folder / "fetch.gif", "sketch")


def _map_picture(task: Fetch, scores: dict[str, Any], title: str) -> Figure:
    own = type(task).places is not Fetch.places
    schedule = {"own" if own else Schedule(task.trials.schedule).name: fetch_scores.course(task)}
    label = f"red: fetched in C MuJoCo, from {scores['generalisation']:.1%} of the grid"
    return fetching.generalisation_maps(title, {label: scores["map"]}, schedule)


@cached_compiles()
def animate(
    source: Source,
    out: str | Path,
    *,
    place: Sequence[float] | None = None,
    seed: int = 0,
    renderer: animation.Renderer = "sketch",
) -> Path:
    """Film one fresh trial as a GIF. For `fetch`, `place` is the object's: ahead, and to the left.

    The renderer `sketch` works anywhere, and `mujoco` needs OpenGL.
    """
    result, out = results.load(source), Path(out)
    if out.suffix.lower() != ".gif":
        raise InputError(f"A film is a .gif file, not {out.name!r}.")
    if not result.task.body.model.nq:
        raise InputError("This task has no body to film.")
    if place is not None and not isinstance(result.task, Fetch):
        raise InputError("Only fetch has an object to place.")
    if place is not None and (np.shape(place) != (2,) or not (np.abs(place) < 1000).all()):
        raise InputError(f"A place is two numbers, metres ahead and to the left, not {place}.")
    return _film(result, _states(result, place, seed), out, renderer)


def _states(result: Result, place: Any, seed: int) -> Any:
    """The body in each step of one trial, up to its end."""
    task: Any = result.task
    trials = results.fresh_trials(task, 1, seed)
    if place is not None:
        trials = fetch_scores.trials_at(task, np.array([place], np.float32))
    score, moments = rollout.record(task, result.controller, trials, engine="mujoco")
    states = jax.tree.map(lambda x: x[0], moments.body)
    steps = score.metrics["steps"][0] if hasattr(task, "is_over") else len(states.qpos)
    sound = np.isfinite(states.qpos).all(axis=1).sum()
    return jax.tree.map(lambda x: x[: int(np.fmin(steps + 1, sound))], states)


def _film(result: Result, states: Any, path: Path, renderer: animation.Renderer) -> Path:
    body = rollout.with_traits(result.task, result.controller).body
    skip = max(1, round(_SECONDS_PER_FRAME / body.timestep), len(states.qpos) // _MAX_FRAMES)
    frames = animation.film(body, states.qpos[::-skip][::-1], renderer)
    return gif.save_gif(frames, path, min(skip * body.timestep, _SECONDS_PER_FRAME))
