"""Notice that everyone in a run keeps failing, and look for the cause."""

from typing import Any

import jax
import mujoco
import numpy as np

from ctrnn_synergies import rollout
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.studies.search import Search

PATIENCE = 30  # generations
_MOST_STEPS = 20_000


def is_hopeless(search: Search) -> bool:
    recent = np.zeros(0)
    for piece in reversed(search.history):
        if len(recent := np.r_[piece["best_fitness"], recent]) >= PATIENCE:
            return not np.isfinite(recent[-PATIENCE:]).any()
    return False


def complaint(search: Search) -> str:
    return (
        f"Every individual has failed in each of the last {PATIENCE} generations. {_cause(search)}"
    )


def _cause(search: Search) -> str:
    """Follow one individual through its training trials, to whatever first stops being finite."""
    experiment = generation.current(search.state, search.experiment)
    task = experiment.task
    controller = task.controller.with_statistics(search.state.statistics).decode(
        search.population()[0]
    )
    trials = rollout.Trials.draw(
        task.training_trial, jax.random.key(0), min(experiment.trials_per_evaluation, 8)
    )
    steps = min(int(trials.trial.steps.max()), _MOST_STEPS)
    scores, moments = rollout.record(task, controller, trials, engine="mujoco", steps=steps)
    causes = {
        "The simulation diverges. Try a shorter timestep in the MJCF, a ctrlrange on the "
        "actuators, or a lower network.max_gain.": _first_fault(moments.body[:4]),
        "The neurons' states stop being finite. Check the neuron model and the size of its inputs.":
            _first_fault(moments.neurons),
        **{
            f"The signal {name!r} stops being finite. Check its formula.": _first_fault(x)
            for name, x in moments.signals.items()
        },
    }  # fmt: skip
    if min(causes.values()) < np.inf:
        return min(causes, key=causes.__getitem__)
    if np.isnan(scores.fitness).any():
        return (
            "The states stay finite, but the fitness does not. Look in the reward for a logarithm, "
            "root or quotient that can leave its range."
        )
    return "A trial in float64 C MuJoCo stays finite, so look for a number too large for float32."


def _first_fault(recorded: Any) -> float:
    bad = [~(np.abs(x) < mujoco.mjMAXVAL) for x in jax.tree.leaves(recorded) if x.size]
    return min((np.nonzero(x)[1].min() for x in bad if x.any()), default=np.inf)
