"""Find tasks and presets by name."""

import difflib
import functools
import importlib
import importlib.util
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from ctrnn_synergies.configuration import configure, describe, dotted
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.files import read_text
from ctrnn_synergies.rollout import Task
from ctrnn_synergies.studies.recipe import merged
from ctrnn_synergies.tasks.arm_task import DIRECTIONS
from ctrnn_synergies.tasks.blend import Blend
from ctrnn_synergies.tasks.fetch import Fetch, Locomotion
from ctrnn_synergies.tasks.letter import Letter
from ctrnn_synergies.tasks.position import Position
from ctrnn_synergies.tasks.sequence import Sequence
from ctrnn_synergies.tasks.shapes import Curve, Diagonal
from ctrnn_synergies.tasks.stroke import Stroke

TASKS: dict[str, Callable[[], Task]] = {
    **{f"stroke-{name}": functools.partial(Stroke, direction=name) for name in DIRECTIONS},
    "blend": Blend,
    "position": Position,
    "sequence": Sequence,
    "diagonal": Diagonal,
    "curve": Curve,
    "letter": Letter,
    "fetch": Fetch,
    "locomotion": Locomotion,
}
_BY_HAND = " (built by hand)"
_PRESETS = Path(__file__).with_name("presets")
_TASK_MEMBERS = [name for name in vars(Task) if not name.startswith("_")]


def task_named(name: str, never_from: Path | None = None) -> Task:
    """A built-in task, or a user's own as `module:object`, but not from a given folder."""
    if name in TASKS:
        return TASKS[name]()
    if name.endswith(_BY_HAND):
        raise InputError(f"The task {name} cannot be rebuilt by name. Pass it in as `task=`.")
    module_name, colon, attribute = name.partition(":")
    if not colon:
        choices = ", ".join(difflib.get_close_matches(name, TASKS, cutoff=0.8) or TASKS)
        raise InputError(f"Unknown task {name!r}. Choose from {choices}, or give module:object.")
    search_path = sys.path
    sys.path = [*search_path, ""]  # a console script does not search the working folder by itself
    try:
        if never_from is not None and _lies_in(module_name.partition(".")[0], never_from):
            raise ImportError("its code lies in the run's folder, and is not run from there")
        found = getattr(importlib.import_module(module_name), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load the task {name!r}: {error}.") from None
    finally:
        sys.path = search_path
    require_task(found, name)
    return found() if isinstance(found, type) else found


def _lies_in(package: str, folder: Path) -> bool:
    """Whether importing from this top-level package could run a file in the folder."""
    spec = None if package in sys.modules else importlib.util.find_spec(package)
    if spec is None:
        return False
    folder = folder.resolve()
    roots = [Path(root).resolve() for root in spec.submodule_search_locations or ()]
    inside = spec.has_location and Path(str(spec.origin)).resolve().is_relative_to(folder)
    return inside or any(folder.is_relative_to(root) for root in roots)


def require_task(candidate: Any, name: str) -> None:
    has = {*dir(candidate), *getattr(candidate, "__dataclass_fields__", ())}
    if missing := [member for member in _TASK_MEMBERS if member not in has]:
        raise InputError(f"{name} is not a task: it lacks {', '.join(missing)}.")
    if "__dataclass_fields__" not in has:
        raise InputError(f"{name} is not a task: its class needs the @settings decorator.")


def name_of(task: Task) -> str:
    """The name under which `task_named` finds this task, apart from its settings."""
    for name, make in TASKS.items():
        known = make()
        same_stroke = getattr(known, "direction", None) == getattr(task, "direction", None)
        if type(known) is type(task) and same_stroke:
            return name
    name = f"{type(task).__module__}:{type(task).__qualname__}"
    require_task(task, name)
    try:
        rebuilt = configure(type(task)(), describe(task))
    except (TypeError, InputError):
        return name + _BY_HAND
    # A body or a function that was passed in is no setting, and would be lost without a word.
    structures = {jax.tree.structure(x) for x in (rebuilt, configure(task))}
    return name if len(structures) == 1 else name + _BY_HAND


def read_config(path: str | Path) -> dict[str, Any]:
    """A TOML file of settings, by dotted key."""
    try:
        return dotted(tomllib.loads(read_text(Path(path))))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def preset_named(task_name: str, preset: str) -> dict[str, Any]:
    """A preset's settings. One that says `like = "other"` starts from that other preset's."""
    family = task_name.partition("-")[0] if task_name in TASKS else "own_task"
    presets = tomllib.loads(read_text(_PRESETS / f"{family}.toml"))
    if preset not in presets:
        raise InputError(f"{task_name} has no preset {preset!r}. It has: {', '.join(presets)}.")
    changes = dotted(presets[preset])
    parent = changes.pop("like", None)
    return merged(preset_named(task_name, parent), changes) if parent else changes
