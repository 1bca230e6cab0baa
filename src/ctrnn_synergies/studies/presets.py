"""Make a recipe from a task, one of its presets, and a user's settings."""

import copy
import dataclasses
import functools
import inspect
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax

from ctrnn_synergies.configuration import (
    configure,
    describe,
    dotted,
    entries,
    is_under,
    stated_keys,
)
from ctrnn_synergies.configuration.keys import is_group
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.files import read_text
from ctrnn_synergies.rollout.task import TASKS, Task
from ctrnn_synergies.studies import effects
from ctrnn_synergies.studies.recipe import BY_HAND, Recipe, merged, with_named_objects
from ctrnn_synergies.studies.whole_call import whole_call

_LARGE = "large_genome."  # a preset's table of what differs `above` some number of genes


@whole_call()
def make_recipe(
    task: str | Task | Recipe, preset: str = "default", settings: Mapping[str, Any] | None = None
) -> Recipe:
    """A checked recipe: a task, one of its presets, and changes by dotted key.

        recipe = make_recipe("stroke-up", "thesis", {"fitness.k": 50})

    `task` is a built-in name, `module:object`, an object, or a recipe to be changed. An object
    keeps the settings that it was given, whatever the preset says. A setting that would have no
    effect raises `InputError`.
    """
    recipe = build_recipe(task, preset, settings)
    effects.require_effective([recipe])
    return recipe


def build_recipe(
    given: str | Task | Recipe, preset: str = "default", settings: Mapping[str, Any] | None = None
) -> Recipe:
    """`make_recipe`, before it asks whether each setting has an effect."""
    changes = with_named_objects(dotted(settings or {}))
    if isinstance(given, Recipe):
        if preset != "default":
            raise InputError(f"A recipe has its preset already, so it cannot take {preset!r}.")
        return configure(given, changes)
    task = TASKS.find(given)
    name = given if isinstance(given, str) else _name_of(task)
    stated = _stated_keys(task) | ({"attach"} if task.attached else set())
    defaults = {key: x for key, x in preset_of(task, preset).items() if not is_under(key, stated)}
    if_large = {
        key.removeprefix(_LARGE): defaults.pop(key) for key in [*defaults] if key.startswith(_LARGE)
    }
    blank = Recipe(task_name=name, experiment=Experiment(task=task))
    recipe = configure(blank, merged(defaults, changes))
    # An optimiser that the user names is theirs, with the preset's settings for it.
    is_large = recipe.experiment.task.controller.gene_count > if_large.pop("above", math.inf)
    if is_large and "optimiser.name" not in changes:
        defaults = merged(defaults, if_large)
        recipe = configure(blank, merged(defaults, changes))
    count = recipe.experiment.trials_per_evaluation
    if recipe.experiment.fixed_trials and changes.get("trials_per_evaluation", count) != count:
        raise InputError(f"trials_per_evaluation would have no effect beside {count} fixed_trials.")
    # What the preset says is taken on trust, and only the user's own settings are examined.
    own = {*stated, *changes}
    trusted = {key: x.plain for key, x in entries(recipe).items() if not is_under(key, own)}
    return dataclasses.replace(recipe, trusted=defaults | trusted)


def _stated_keys(task: Task) -> set[str]:
    """The settings that a task has by keyword, or by a subclass of the class with its presets."""
    owner = next(cls for cls in type(task).__mro__ if "presets" in vars(cls))
    if owner is Task:  # those presets set nothing of the task's
        return set(entries(task))
    own = [cls for cls in type(task).__mro__ if cls not in owner.__mro__]
    stated = set(stated_keys(task))
    for name in {name for cls in own for name in (*vars(cls), *inspect.get_annotations(cls))}:
        inner = stated_keys(value) if is_group(value := vars(task).get(name)) else ()
        stated |= {f"{name}.{key}" for key in inner} or {name}
    try:
        usual = describe(owner())
    except TypeError:  # it is abstract, or needs arguments
        return stated
    return stated | {key for key, value in describe(task).items() if value != usual.get(key)}


def _name_of(task: Task) -> str:
    """The name by which the task and its settings can be rebuilt, or one that says it cannot."""
    name = TASKS.name_of(task)
    try:
        plain = TASKS.find(name) if name in TASKS.table else type(task)()
    except TypeError:
        return name + BY_HAND
    # A body or a function that was passed in is no setting, and would be lost without a word.
    same = {
        field.name: getattr(task, field.name)
        for field in dataclasses.fields(task)
        if field.name in _STORED_APART
    }
    try:
        rebuilt = configure(dataclasses.replace(plain, **same), describe(task), check=False)
    except InputError:
        return name + BY_HAND
    structures = {jax.tree.structure(x) for x in (rebuilt, configure(task, check=False))}
    return name if len(structures) == 1 else name + BY_HAND


_STORED_APART = ("attached", "neuron_model", "code_digest")


def read_config(path: str | Path) -> dict[str, Any]:
    """A TOML file of settings, by dotted key."""
    return dotted(copy.deepcopy(_read_toml(Path(path))))


_parse_toml = functools.lru_cache(maxsize=16)(tomllib.loads)  # a sweep asks once for each run


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return _parse_toml(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def preset_names(task: Task) -> list[str]:
    return list(_read_toml(Path(task.presets)))


def preset_or(given: str | Task | Recipe, special: str, preset: str) -> str:
    """A task's preset for a special use takes the place of its default one."""
    has_it = not isinstance(given, Recipe) and special in preset_names(TASKS.find(given))
    return special if has_it and preset == "default" else preset


def preset_of(task: Task, preset: str) -> dict[str, Any]:
    """A preset's settings. One that says `like = "other"` starts from that other preset's."""
    presets = _read_toml(Path(task.presets))
    if preset not in presets:
        raise InputError(f"This task has no preset {preset!r}. It has: {', '.join(presets)}.")
    changes = dotted(presets[preset])
    parent = changes.pop("like", None)
    return merged(preset_of(task, parent), changes) if parent else changes
