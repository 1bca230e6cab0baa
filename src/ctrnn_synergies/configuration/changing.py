"""Change settings by key, and check them on the host."""

import copy
import dataclasses
import functools
import os
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import pydantic

from ctrnn_synergies.configuration.declaring import limits, require_declared
from ctrnn_synergies.configuration.keys import (
    Entry,
    Path,
    entries,
    entry_among,
    entry_of,
    is_group,
    is_scalar,
)
from ctrnn_synergies.configuration.values import Choice, Real, dotted
from ctrnn_synergies.errors import InputError


def configure[T](group: T, changes: Mapping[str, Any] | None = None, *, check: bool = True) -> T:
    """A checked copy of a group of settings, with changes given by dotted key.

        faster = configure(recipe, {"optimiser.step_size": 0.2, "fitness": {"k": 50}})

    Raises `InputError` for an unknown key or an unusable value, changed or not. Without `check`,
    the settings are not yet tested against each other.
    """
    changes, stated = dotted(changes or {}), stated_keys(group)
    known = entries(group)
    if (parsed := _parsed_whole(group, known, only_parts=True)) is not group:
        group, known = parsed, entries(parsed)
    # Choosing a part by name, or giving a whole list, decides which other keys exist.
    for key in sorted(changes, key=lambda key: key.removesuffix(".name").count(".")):
        entry = entry_among(known, key)
        value = _parsed(key, changes[key], entry)
        group = _replaced(group, entry.path, value)
        if not (is_scalar(entry.value) and is_scalar(value)):
            known = entries(group)
    group = _parsed_whole(group, known)
    group = _checked(group) if check else copy.copy(group)
    vars(group)["_stated"] = stated | changes.keys()
    return group


def stated_keys(group: Any) -> set[str]:
    """The keys that were given to a group by keyword or by `configure`, whatever their values."""
    if "_stated" in vars(group):
        return vars(group)["_stated"]
    keys = set()
    for name in vars(group).get("_keywords", ()):
        inner = stated_keys(value) if is_group(value := getattr(group, name)) else ()
        keys |= {f"{name}.{key}" for key in inner} or {name}
    return keys


def replace_leaf[T](group: T, key: str, value: Any) -> T:
    """Set one numeric setting to a value that may be traced. The value is not checked."""
    entry = entry_of(group, key)
    if entry.is_static or isinstance(entry.value, tuple | dict):
        raise InputError(
            f"{key} is part of the compiled program, so it can change only between phases."
        )
    return _replaced(group, entry.path, value)


def require_ordered(group: Any, section: str, low: str, high: str) -> None:
    """For `check` methods: one field must not exceed another."""
    if getattr(group, low) > getattr(group, high):
        raise InputError(
            f"{section}.{low} = {getattr(group, low)} is above {section}.{high} = "
            f"{getattr(group, high)}. Lower the first or raise the second."
        )


def _replaced(group: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    if is_group(group):
        require_declared(type(group))
    step, rest = path[0], path[1:]
    member = _replaced(_member(group, step), rest, value) if rest else value
    if isinstance(step, int):
        return (*group[:step], member, *group[step + 1 :])
    if isinstance(group, dict):
        return {**group, step: member}
    return dataclasses.replace(group, **{step: member})


def _member(group: Any, step: Any) -> Any:
    return group[step] if isinstance(group, tuple | dict) else getattr(group, step)


def _parsed_whole[T](group: T, known: dict[str, Entry], *, only_parts: bool = False) -> T:
    for key, entry in known.items():
        if entry.registry or not only_parts:
            value = functools.reduce(_member, entry.path, group)
            if (parsed := _parsed(key, value, entry)) is not value:
                group = _replaced(group, entry.path, parsed)
    return group


@functools.cache
def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(Real if annotation is float else annotation)


def _parsed(key: str, value: Any, entry: Entry) -> Any:
    if entry.registry:
        is_same = is_group(entry.value) and isinstance(value, str) and value == entry.plain
        return entry.value if is_same else entry.registry.find(value)
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bool) and entry.limits and bool not in entry.limits:
        value = str(value).lower()  # or it would pass for the number 0 or 1
    for annotation in entry.limits:
        value = _validated(key, value, annotation, entry)
    if isinstance(value, str) and entry.holder and not entry.is_static:
        raise InputError(f"{key} = {value!r} is no number, so declare it as static({value!r}).")
    return value


def _validated(key: str, value: Any, annotation: Any, entry: Entry) -> Any:
    try:
        return _adapter(annotation).validate_python(value)
    except pydantic.PydanticSchemaGenerationError:
        kind = getattr(annotation, "__name__", annotation)
        heirs: list[type] = type.__subclasses__(annotation) if isinstance(annotation, type) else []
        if kinds := sorted({x.__name__ for x in heirs if dataclasses.is_dataclass(x)}):
            raise InputError(
                f"Cannot use {key} = {value!r}. Give an object of the class {' or '.join(kinds)}."
            ) from None
        raise InputError(
            f"Cannot use {key} = {value!r} as {kind}. A setting is a number, a name, a tuple of "
            "them, or an object whose class has @settings."
        ) from None
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        where, remedy = ".".join(map(str, (key, *problem["loc"]))), problem["msg"]
        if isinstance(entry.value, Choice):
            remedy = "Choose from " + ", ".join(option.name.lower() for option in type(entry.value))
        if problem["type"] == "unexpected_keyword_argument":
            raise InputError(f"Unknown setting {where!r}.") from None
        raise InputError(f"Cannot use {where} = {problem['input']!r}. {remedy}.") from None


def _checked(group: Any) -> Any:
    """Run each group's `before_check`, then its members' checks, and then its own `check`."""
    if type(group) is tuple:
        return tuple(map(_checked, group))
    if not is_group(group):
        return group
    cls: Any = type(group)
    require_declared(cls)
    shown = [field.name for field in dataclasses.fields(group) if not field.metadata.get("hidden")]
    for name in shown:
        member = getattr(group, name)
        for kind in limits(cls, name) if is_group(member) else ():
            if isinstance(kind, type) and not isinstance(member, kind):
                raise InputError(
                    f"{name} must be of the class {kind.__name__}, not {type(member).__name__}."
                )
    group = getattr(group, "before_check", lambda: None)() or group
    members = {x: _checked(y) for x in shown if not is_scalar(y := getattr(group, x))}
    group = dataclasses.replace(group, **members)
    return getattr(group, "check", lambda: None)() or group
