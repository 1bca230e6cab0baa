"""Run a champion on fresh trials, in float64 C MuJoCo."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import dotted
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.networks.composition import side_by_side
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout import checks
from ctrnn_synergies.rollout.chosen import Rows
from ctrnn_synergies.storage.tables import named_beside
from ctrnn_synergies.studies import effects
from ctrnn_synergies.studies.identity import stamped_task
from ctrnn_synergies.studies.results import Result, Source, fresh_trials, load
from ctrnn_synergies.studies.whole_call import whole_call

C_MUJOCO, MJX = "C MuJoCo", "MJX"

_OWN_KEYS = ("task", "simulator", "neurons", "trials", "diverged", "standard_deviations")
# Two simulators part if their errors differ by this share, and by more than chance would give.
_PARTING_SHARE, _STANDARD_ERRORS = 0.1, 2.5


def measure(
    task: rollout.Task, controller: Controller, trials: rollout.Trials
) -> dict[str, np.ndarray]:
    """Each metric in each trial, in C MuJoCo."""
    return _by_name(rollout.evaluate(task, controller, trials, engine="mujoco"))


def _by_name(scores: rollout.Score) -> dict[str, Any]:
    own = {"fitness": scores.fitness, "error": scores.error}
    return own | named_beside({*own, *_OWN_KEYS}, scores.metrics)


@whole_call()
def evaluate(
    source: Source,
    *,
    trials: int = 100,
    seed: int = 0,
    attach: Source | Iterable[Source] = (),
    hand_coded: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score a champion on fresh trials in float64 C MuJoCo: each metric's mean, and its spread.

    The champion of the `source` runs so many `trials`, which follow from the `seed`.
    If any trial diverges the means are NaN, since leaving it out would flatter the champion.
    `attach` adds other runs' modules beside it, and `settings` changes the task, such as its body.
    `hand_coded` puts a coordination task's fixed script in the coordinator's place.
    The task may add scores of its own, as `fetch` adds its `generalisation`.
    """
    result = load(source)
    task, controller = result.task, result.controller
    sources = [attach] if isinstance(attach, Source) else attach
    others = [item for x in sources for item in load(x).evolved_modules.items()]
    controller = controller.with_modules(
        side_by_side(others, controller.modules) | controller.modules
    )
    if hand_coded:
        task, controller = task.hand_coded_baseline(controller)
    task = task_for_testing(task, controller, settings)
    scores = {"task": result.provenance["task"], **held_out(task, controller, trials, seed)}
    return scores | named_beside(scores, task.further_scores(controller, seed))


def task_for_testing(
    task: rollout.Task, controller: Controller, settings: Mapping[str, Any] | None
) -> rollout.Task:
    """The task with any changed settings, checked against a trained controller."""
    if settings:
        task = effects.require_effective_on(controller, task, dotted(settings))
    checks.check_modules(controller, task.control_period)
    return stamped_task(task, controller)


def held_out(
    task: rollout.Task, controller: Controller, trials: int, seed: int = 0
) -> dict[str, Any]:
    scores = rollout.evaluate(task, controller, fresh_trials(task, trials, seed), engine="mujoco")
    return summarised(scores, controller, C_MUJOCO)


def summarised(scores: rollout.Score, controller: Controller, simulator: str) -> dict[str, Any]:
    values = {name: np.asarray(x, float) for name, x in _by_name(scores).items()}
    return {
        "simulator": simulator,
        "neurons": controller.neuron_count,
        "trials": len(values["fitness"]),
        "diverged": int(np.isnan(values["fitness"]).sum()),
        **{name: float(x.mean()) for name, x in values.items()},
        "standard_deviations": {name: float(x.std()) for name, x in values.items()},
    }


def warn_if_simulators_part(result: Result, evaluation: Mapping[str, Any]) -> None:
    """Compare the champion's error on the training engine with C MuJoCo's, on the same trials."""
    experiment = result.recipe.phase(result.provenance["phase"])
    trained = result.provenance["validation_error"]
    errors = result.history["champion_error"]
    # An error that has come down to nearly nothing may double without meaning anything.
    progress = np.ptp(np.r_[errors[np.isfinite(errors)], trained])
    margin = _PARTING_SHARE * max(abs(trained), progress / 10)
    if not np.isfinite(trained) or abs(evaluation["error"] - trained) <= margin:
        return
    trials = generation.validation_trials(experiment)
    if len(trials.key) <= evaluation["trials"]:  # repeat them, so that the program is reused
        trials = trials.take(np.arange(evaluation["trials"]) % len(trials.key))
    task = stamped_task(result.task, result.controller)
    confirmed = measure(task, result.controller, trials)["error"][: experiment.validation.trials]
    chance = _STANDARD_ERRORS * confirmed.std() / np.sqrt(len(confirmed))
    if not abs(confirmed.mean() - trained) <= max(margin, chance):
        warnings.warn(
            f"The simulators part on this champion. On the same trials its error is {trained:.4g} "
            f"on the training engine and {confirmed.mean():.4g} in float64 C MuJoCo. It may be "
            'chaotic, or exploit MJX. Add noise, or train with engine = "mujoco".',
            stacklevel=2,
        )


@whole_call()
def record(source: Source, *, trials: int | Rows = 1, seed: int = 0) -> rollout.Moment:
    """Every step of a `source`'s champion in C MuJoCo: its `body`, `neurons` and `signals`.

    `trials` is a count of fresh ones from the `seed`, or a list as in `evaluate_trials`.
    """
    result = load(source)
    task = stamped_task(result.task, result.controller)
    return rollout.record(
        task, result.controller, fresh_trials(task, trials, seed), engine="mujoco"
    )[1]
