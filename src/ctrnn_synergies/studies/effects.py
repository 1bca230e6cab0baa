"""Refuse a setting that would have no effect, as the traced code shows."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ctrnn_synergies.configuration import Entry, configure, entries, entry_of, plain
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.aggregation import Rule
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.extension.contract import is_mentioned
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout.task import Task
from ctrnn_synergies.studies.identity import TASK_PARTS, optimiser_trace, task_trace
from ctrnn_synergies.studies.recipe import Recipe

# A trace cannot see what these do with a setting.
_HOST_HOOKS = (
    "check", "first_modules", "adopt", "shaping_stages", "changed_settings", "further_scores",
    "save_pictures", "trial_to_film",
)  # fmt: skip
_RULE_CONSTANTS = {
    "aggregator.worst_count": Rule.WORST,
    "aggregator.rank_decay": Rule.RANK_WEIGHTED,
}
_UNREAD = (
    "would have no effect, because nothing in this run reads it. Leave it out, or also set what "
    "it belongs to"
)


def require_effective(recipes: Sequence[Recipe]) -> None:
    """Each setting of the user's must have an effect in at least one of these runs."""
    idle: dict[str, str] = {}
    effective: set[str] = set()
    for recipe in recipes:
        for key, fault in _examined(recipe, effective):
            idle.setdefault(key, fault) if fault else effective.add(key)
    for key, fault in idle.items():
        if key not in effective:
            raise InputError(f"{fault}.")


def _is_suspect(recipe: Recipe, key: str, entry: Entry) -> bool:
    usual = plain(entry.first_default)
    return entry.plain != recipe.trusted.get(key, usual) and entry.plain != usual


def _examined(recipe: Recipe, settled: set[str]) -> Iterator[tuple[str, str | None]]:
    """Each setting that the user has given, and what is wrong with it, if anything."""
    suspects = {k: x for k, x in entries(recipe).items() if _is_suspect(recipe, k, x)}
    for key, entry in suspects.items():
        if key not in settled and (is_read := _is_read(recipe, key, entry)) is not None:
            yield key, None if is_read else f"{key} = {entry.plain!r} {_UNREAD}"
    if any(key.startswith(("stages", "shaping.", "phases")) for key in suspects):
        for experiment in recipe.experiments:
            for place, key in _scheduled(experiment):
                fault = _schedule_fault(experiment, key)
                yield f"{place}: {key}", fault and f"In {place}: {key} {fault}"


def _is_read(recipe: Recipe, key: str, entry: Entry) -> bool | None:
    """None for a setting that is examined through its members, or that always has an effect."""
    if match := re.fullmatch(r"phases\.(\d+)\.set\.(.+)", key):
        return _is_read_by_phase(recipe, int(match[1]), match[2])
    if key.startswith("yardstick."):
        tasks = (experiment.judged_task for experiment in recipe.experiments)
        return any(_is_tested(task, key.removeprefix("yardstick.")) for task in tasks)
    if entry.path[0] != "experiment" or entry.registry or key.startswith("stages"):
        return None
    if entry.is_static and entry.path[1] in ("task", "optimiser"):
        return _differs(recipe, {key: recipe.trusted.get(key, entry.first_default)})
    keeping = [0, *(n for n, x in enumerate(recipe.phases, 1) if key not in x.set)]
    return any(_is_read_in(recipe, number, key) for number in keeping)


def _is_read_by_phase(recipe: Recipe, number: int, key: str) -> bool | None:
    entry = entry_of(recipe.phase(number + 1), key)
    if entry.registry or key.startswith("stages"):
        return None
    if entry.is_static and entry.path[0] in ("task", "optimiser"):
        usual = entries(recipe.experiment).get(key, entry._replace(value=entry.first_default))
        return usual.plain == entry.plain or _differs(
            recipe, {f"phases.{number}.set.{key}": usual.plain}
        )
    return _is_read_in(recipe, number + 1, key)


def _task_parts(recipe: Recipe, number: int) -> tuple[str, ...]:
    is_random = recipe.phases[number - 1].restart if number else not recipe.start_from
    return TASK_PARTS if is_random else TASK_PARTS[1:]


def _is_read_in(recipe: Recipe, number: int, key: str) -> bool:
    experiment = recipe.phase(number)
    if (entry := entries(experiment).get(key)) is None:  # of an optimiser that it has replaced
        return False
    owner, path = entry.path[0], entry.path[1:]
    is_staged = bool(experiment.stages) and all(key in stage.set for stage in experiment.stages)
    if owner == "task":
        parts = ("error",) if is_staged else _task_parts(recipe, number)
        on_host = is_mentioned(str(path[-1]), type(experiment.task), _HOST_HOOKS)
        return on_host or task_trace(experiment.task).reads(path, *parts)
    if owner == "optimiser":
        return optimiser_trace(experiment).reads(
            path, "first", *(() if is_staged else ("training",))
        )
    return not is_staged and _is_read_by_search(experiment, key)


def _is_read_by_search(experiment: Experiment, key: str) -> bool:
    """These are read in any case, but count only under some values of others."""
    if key in _RULE_CONSTANTS:
        usual = experiment.aggregator.rule
        rules = [stage.set.get("aggregator.rule", usual) for stage in experiment.stages] or [usual]
        return _RULE_CONSTANTS[key] in rules
    if key.startswith("shaping.limit."):
        return key.removeprefix("shaping.limit.") in experiment.shaping.keys
    return bool(experiment.shaping.keys) or not key.startswith("shaping.")


def _differs(recipe: Recipe, undoing: Mapping[str, Any]) -> bool:
    """Whether other code would run without a setting that fixes shapes or code."""

    def code(recipe: Recipe) -> Iterator[bytes]:
        for number, experiment in enumerate(recipe.experiments):
            if any("optimiser." in key for key in undoing):
                yield optimiser_trace(experiment).digest("first", "training")
            else:
                yield task_trace(experiment.task).digest(*_task_parts(recipe, number))

    if dataclasses.MISSING in undoing.values() or any(
        is_mentioned(key.rpartition(".")[2], type(recipe.experiment.task), _HOST_HOOKS)
        for key in undoing
    ):
        return True
    try:
        undone = configure(recipe, undoing)
        # A switch that its numbers turn back on is needed by them.
        is_same = all(entry_of(undone, key).plain == entry_of(recipe, key).plain for key in undoing)
        return is_same or any(a != b for a, b in zip(code(recipe), code(undone), strict=True))
    except InputError:  # nothing runs without it
        return True


def _scheduled(experiment: Experiment) -> Iterator[tuple[str, str]]:
    for number, stage in enumerate(experiment.stages):
        yield from ((f"stages.{number}", key) for key in (*stage.set, *stage.scale))
    yield from (("shaping", key) for key in experiment.shaping.keys)


def _schedule_fault(experiment: Experiment, key: str) -> str | None:
    owner, *path = entry_of(experiment, key).path
    if owner == "task" and task_trace(experiment.task).reads(tuple(path), "decoding"):
        return "decides what the genes mean, so it can change only between phases"
    if owner in ("task", "optimiser"):
        trace = task_trace(experiment.task) if owner == "task" else optimiser_trace(experiment)
        is_read = trace.reads(tuple(path), "training")
    else:
        is_read = _is_read_by_search(experiment, key)
    return (
        None
        if is_read
        else "would have no effect, because no generation reads it. If it is read at the start "
        "of a search, use a phase"
    )


def _is_tested(task: Task, key: str, controller: Controller | None = None) -> bool:
    entry = entry_of(task, key)
    return entry.is_static or task_trace(task, controller).reads(entry.path, "scores")


def require_effective_on(controller: Controller, task: Task, changes: Mapping[str, Any]) -> Task:
    """The task with changed settings, each of which must bear on this controller's test trials."""
    changed = configure(task, changes)
    known = entries(changed)
    if new := changed.controller.modules.keys() - {*task.controller.modules, *controller.modules}:
        raise InputError(
            f"With {', '.join(changes)} changed, the task would have a module {min(new)!r}, which "
            "the trained controller lacks. That can have no effect on it, so begin a new run."
        )
    for key, before in entries(task).items():
        after = known.get(key)
        if (
            after is None
            or after.plain == before.plain
            or not any(f"{key}.".startswith(f"{x}.") for x in changes)
        ):
            continue
        if after.is_static:
            try:
                undone = configure(
                    changed, {key: before.value if before.registry else before.plain}
                )
            except InputError:
                continue
            digests = {task_trace(x, controller).digest("scores") for x in (changed, undone)}
            is_read = len(digests) > 1
        else:
            is_read = _is_tested(changed, key, controller)
        if not is_read and not is_mentioned(str(after.path[-1]), type(task), _HOST_HOOKS):
            raise InputError(
                f"{key} = {after.plain!r} would have no effect on a trained controller in test "
                "trials. To change the network or the training, begin a new run."
            )
    return changed
