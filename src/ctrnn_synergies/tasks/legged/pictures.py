"""Pictures of a champion that fetches or walks, as C MuJoCo runs it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.plots import figures
from ctrnn_synergies.rollout import Trials
from ctrnn_synergies.studies import pictures
from ctrnn_synergies.tasks.legged import plots
from ctrnn_synergies.tasks.legged.courses import Course
from ctrnn_synergies.tasks.legged.fetch import Fetch
from ctrnn_synergies.tasks.legged.scores import course, trials_at

_FILMED_DISTANCE = 3.92  # the chapter's example


def of_fetching(
    task: Fetch, controller: Controller, scores: Mapping[str, Any], title: str, folder: Path
) -> Iterator[Path]:
    own = type(task).places is not Fetch.places
    courses = {"own" if own else Course(task.trials.schedule).name: course(task)}
    label = f"red: fetched in C MuJoCo, from {scores['generalisation']:.1%} of the grid"
    picture = plots.generalisation_maps(title, {label: scores["map"]}, courses)
    yield figures.save(picture, folder / "generalisation.png")
    place = task.places(np.nan_to_num(min(scores["confirmed_distance"], _FILMED_DISTANCE)))[0]
    yield from of_walking(
        task, controller, trials_at(task, np.array([place], np.float32)), title, folder
    )


def of_walking(
    task: Fetch, controller: Controller, trials: Trials, title: str, folder: Path
) -> Iterator[Path]:
    states = pictures.states_in(task, controller, trials)
    down = jax.jit(jax.vmap(lambda x: [task.body.touches(x, foot) for foot in task.body.feet]))
    gait = plots.footfalls(title, task.body.feet, np.array(down(states)).T, task.control_period)
    yield figures.save(gait, folder / "gait.png")
    yield pictures.save_film(task, controller, states, folder / "fetch.gif", "sketch")
