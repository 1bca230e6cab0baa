"""Pictures and films of a champion, always as C MuJoCo runs it."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

from ctrnn_synergies import rollout
from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.plots import animation, figures, films, inline, learning, viewer
from ctrnn_synergies.rollout.batch import record_outcomes
from ctrnn_synergies.studies import results
from ctrnn_synergies.studies.identity import stamped_task
from ctrnn_synergies.studies.results import Source
from ctrnn_synergies.studies.whole_call import whole_call

_SECONDS_PER_FRAME, _MAX_FRAMES = 0.06, 500


@whole_call()
def plot(source: Source, out: str | Path | None = None) -> list[Path]:
    """Save a `source`'s fitness curve and what its champion does. A notebook shows them too.

        files = plot("pretrained:stroke-up", "pictures")

    The folder is `out`, or else the run's own, or else one under plots/.
    """
    result = results.load(source)
    name = result.provenance["task"]
    title = f"{name}, seed {result.provenance['settings'].get('seed', 0)}"
    folder = Path(out or result.folder or f"plots/{name.replace(':', '-')}")
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    if len(result.history):
        curves = learning.learning_curves(result.history, title)
        files.append(figures.save(curves, folder / "fitness.png"))
    task = stamped_task(result.task, result.controller)
    files += task.save_pictures(result.controller, result.evaluation, title, folder)
    return inline.PicturePaths(files)


@whole_call()
def animate(
    source: Source,
    out: str | Path,
    *,
    seed: int = 0,
    renderer: animation.Renderer = "sketch",
    **trial_options: Any,
) -> Path:
    """Film one fresh trial of a `source`, into the `.gif` or `.mp4` file `out`.

        animate("pretrained:stroke-up", "up.mp4")

    The `renderer` `sketch` works anywhere, and `mujoco` needs OpenGL. The `seed` chooses the trial,
    as do further keywords if the task has any: `fetch` has `place=(ahead, left)`.
    """
    result, out = results.load(source), Path(out)
    if out.suffix.lower() not in films.SUFFIXES:
        raise InputError(f"A film is a {' or '.join(films.SUFFIXES)} file, not {out.name!r}.")
    task, states = _trial_to_show(result, seed, trial_options)
    return inline.PicturePath(save_film(task, result.controller, states, out, renderer))


@whole_call()
def view(source: Source, *, seed: int = 0, **trial_options: Any) -> None:
    """Replay one fresh trial of a `source` in MuJoCo's viewer, until its window is closed.

    The `seed` and further keywords choose the trial, as in `animate`. This needs a display.
    """
    result = results.load(source)
    viewer.require_display()
    task, states = _trial_to_show(result, seed, trial_options)
    body = rollout.with_traits(task, result.controller).body
    viewer.replay(body.model_with_numbers(), states.qpos, task.control_period)


def _trial_to_show(
    result: results.Result, seed: int, trial_options: dict[str, Any]
) -> tuple[rollout.Task, BodyState]:
    task = stamped_task(result.task, result.controller)
    if not task.body.model.nq:
        raise InputError("This task has no body to film. `plot` draws its pictures.")
    options = {name: value for name, value in trial_options.items() if value is not None}
    trials = (
        batch_of(task.trial_to_film(**options)) if options else results.fresh_trials(task, 1, seed)
    )
    return task, states_in(task, result.controller, trials)


def batch_of(trial: Any) -> rollout.Trials:
    return rollout.Trials.of(jax.tree.map(lambda x: np.asarray(x)[None], trial))


def states_in(task: rollout.Task, controller: Controller, trials: rollout.Trials) -> BodyState:
    """The body in each step of the first trial, up to its end."""
    outcome, moments = record_outcomes(task, controller, trials, engine="mujoco")
    states = jax.tree.map(lambda x: x[0], moments.body)
    sound = np.isfinite(states.qpos).all(axis=1).sum()
    return jax.tree.map(lambda x: x[: int(min(outcome.steps[0] + 1, sound))], states)


def save_film(
    task: rollout.Task,
    controller: Controller,
    states: BodyState,
    path: Path,
    renderer: animation.Renderer,
) -> Path:
    body, period = rollout.with_traits(task, controller).body, task.control_period
    skip = max(1, round(_SECONDS_PER_FRAME / period), len(states.qpos) // _MAX_FRAMES)
    frames = animation.film(body, states.qpos[::-skip][::-1], renderer)
    return films.save_frames(frames, path, min(skip * period, _SECONDS_PER_FRAME))
