"""The experiments whose generations are timed: every task and optimiser, small and large."""

import functools
from collections.abc import Callable
from typing import Any

import own_bodies

import ctrnn_synergies as cs

Case = Callable[[], cs.Experiment]


def case(task: Any, preset: str = "default", phase: int = 0, **settings: Any) -> Case:
    changes = {key.replace("__", "."): value for key, value in settings.items()}
    return lambda: cs.make_recipe(task, preset, changes).phase(phase)


@cs.settings
class ThreeNeurons(own_bodies.TASKS["cart-pole"]):
    wiring = cs.fully_connected(["hinge.position"], 3, ["push"])


stroke = functools.partial(case, "stroke-up", "thesis")
SHORT = {"min_steps": 30, "max_steps": 30, "min_onset": 5, "min_duration": 5, "min_tail": 5}

CASES: dict[str, Case] = {
    "thesis": stroke(),
    "gradient": case("stroke-up", "best", phase=1),
    "78-neurons": case("diagonal", attach=["pretrained:position", "pretrained:blend"]),
    "quadruped": case("fetch", "chapter", trials__steps=300),
    "quadruped-7": case("fetch", "chapter", trials__steps=300, population=7),
    "hexapod": case("fetch", "chapter-hexapod", trials__steps=300),
    **{name: case(name) for name in ("blend", "position", "sequence", "diagonal", "curve")},
    **{name: case(name) for name in ("letter", "fetch", "locomotion")},
    **{name: stroke(optimiser__name=name) for name in ("hill-climber", "CMA_ES", "Open_ES")},
    **{f"population-{size}": stroke(population=size) for size in (7, 1000, 20_000)},
    "3-neurons": case(ThreeNeurons()),
    "50-neurons": stroke(hidden_neurons=43),
    "200-neurons": stroke(hidden_neurons=193),
    "short-trials": stroke(trials=SHORT),
    "long-trials": stroke(trials={"min_steps": 50_000, "max_steps": 100_000}),
    **{name: case(task()) for name, task in own_bodies.TASKS.items()},
}

# Where the XLA engine comes nearest to the kernel.
_huge = functools.partial(stroke, hidden_neurons=393, trials=SHORT | {"max_steps": 200})
ENGINE_CASES: dict[str, Case] = {
    "one-rollout": stroke(population=1, trials_per_evaluation=1),
    "400-neurons": _huge(),
    "400-neurons-32-trials": _huge(population=8, trials_per_evaluation=32),
    "600-neurons-32-trials": _huge(population=8, trials_per_evaluation=32, hidden_neurons=593),
}
