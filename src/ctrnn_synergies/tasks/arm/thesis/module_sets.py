"""The controllers that play the thesis's parts, under its names: U, D, L, R, U', L', P, C1, C2."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ctrnn_synergies.configuration import configure
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.studies import runs
from ctrnn_synergies.studies.presets import make_recipe
from ctrnn_synergies.studies.results import Result, load
from ctrnn_synergies.tasks.arm.body import Arm
from ctrnn_synergies.tasks.arm.task import Direction

STROKES: dict[str, Direction] = {"U": "up", "D": "down", "L": "left", "R": "right"}
THESIS, DRY, BEST = "thesis preset", "best, dry arm", "best, default arm"
QUICK_SHARE = 0.1  # of the generations


class Setup(NamedTuple):
    """A controller in a task."""

    task: Any
    controller: Controller


@dataclasses.dataclass(frozen=True)
class ModuleSet:
    parts: dict[str, Result]

    def body(self, name: str) -> Arm:
        return self.parts[name].task.body  # type: ignore[return-value]

    def setup(self, task: Any, *names: str) -> Setup:
        """These parts together, on the arm that the first was made for."""
        modules: dict[str, Module] = {}
        for name in reversed(names):
            modules |= self.parts[name].controller.modules
        return Setup(
            dataclasses.replace(task, body=self.body(names[0])), Controller(modules=modules)
        )


def shipped_module_sets() -> dict[str, ModuleSet]:
    def module_set(names: dict[str, str]) -> ModuleSet:
        return ModuleSet({part: load(f"pretrained:{name}") for part, name in names.items()})

    strokes = {part: f"stroke-{direction}" for part, direction in STROKES.items()}
    smooth = {"U'": strokes["U"], "L'": strokes["L"], "P": "position"}
    dry = {part: f"{name}-rubbing" for part, name in strokes.items()}
    return {
        DRY: module_set(dry | {part: f"{name}-dry" for part, name in smooth.items()}),
        BEST: module_set(strokes | smooth | {"C1": "sequence", "C2": "diagonal"}),
    }


def evolved_module_set(
    folder: Path, seed: int, quick: bool, on_run: Callable[[str], Any]
) -> ModuleSet:
    """Evolve every part with the `thesis` preset, in the thesis's order, or continue to."""

    def path(part: str) -> str:
        return str(folder / part.replace("'", "-smooth"))

    plan: dict[str, tuple[str, dict[str, Any]]] = {
        **{part: (f"stroke-{way}", {"body.pen_contact": True}) for part, way in STROKES.items()},
        "U'": ("stroke-up", {"start_from": path("U")}),
        "L'": ("stroke-left", {"start_from": path("L")}),
        "P": ("position", {}),
        "C1": ("sequence", {"attach": [path("P"), path("U'")]}),
        "C2": ("diagonal", {"attach": [path("L'"), path("U'")]}),
    }
    parts = {}
    for part, (task, changes) in plan.items():
        recipe = make_recipe(task, "thesis", {"seed": seed, **changes})
        if quick:
            recipe = configure(recipe, {"generations": round(recipe.generations * QUICK_SHARE)})
        parts[part] = runs.complete(recipe, path(part), on_progress=on_run(part))
    return ModuleSet(parts)
