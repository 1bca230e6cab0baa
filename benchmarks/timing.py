"""Time pieces of work, of which the library's own is some generations."""

import os
import time
from collections.abc import Callable

import jax
import numpy as np

import ctrnn_synergies as cs
from ctrnn_synergies.evolution import generation

# Does one piece of work, and returns the number of simulation steps in it.
Work = Callable[[], float]
# Several processes share a GPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
KEY = jax.random.key(0)


def timed(work: Work, seconds: float) -> tuple[float, float]:
    """Steps and seconds of as many pieces as fill the time, and at least one."""
    began, steps = time.perf_counter(), work()
    while time.perf_counter() - began < seconds:
        steps += work()
    return float(steps), time.perf_counter() - began


def library(engine: str, experiment: cs.Experiment) -> Work:
    experiment = cs.configure(experiment, {"engine": engine})
    state = generation.init(KEY, experiment)
    count = 1 if engine == "xla" else _per_dispatch(experiment)

    def work() -> float:
        nonlocal state
        state, info = generation.run(KEY, state, experiment, count)
        return info.steps.sum(dtype=float) * experiment.passes

    return work


def _per_dispatch(experiment: cs.Experiment) -> int:
    """About as many generations as `evolve` runs at a time."""
    task, rollouts = experiment.task, experiment.population * experiment.trials_per_evaluation
    size = task.body.model.nv**2 + task.controller.gene_count / 50
    return int(np.clip(1e8 / (rollouts * task.longest_trial * size), 1, 50))
