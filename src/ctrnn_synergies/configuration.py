"""Frozen dataclasses that are both JAX pytrees and validated, dotted-key configuration.

A plain field is a pytree leaf: it is traced, can be vmapped, and never causes a recompile. A
`static` field fixes shapes or code. Nothing is checked on construction, because JAX rebuilds these
objects around tracers; `configure` checks everything, on the host.
"""

import dataclasses
import difflib
import enum
import functools
import os
import typing
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar, dataclass_transform

import jax
import numpy as np
import pydantic

from ctrnn_synergies.errors import InputError

T = TypeVar("T")
Path = tuple[str | int, ...]

MAX_COUNT = 10_000_000

# The bound keeps every setting finite in float32.
Real = Annotated[float, pydantic.Field(allow_inf_nan=False, ge=-1e30, le=1e30)]
NonNegative = Annotated[Real, pydantic.Field(ge=0)]
Positive = Annotated[Real, pydantic.Field(gt=0)]
Fraction = Annotated[Real, pydantic.Field(ge=0, le=1)]
Count = Annotated[int, pydantic.Field(ge=1, le=MAX_COUNT)]


def static(default: Any = dataclasses.MISSING, *, hidden: bool = False) -> Any:
    """A field that is part of the compiled program. A hidden field has no configuration key."""
    return dataclasses.field(default=default, metadata={"static": True, "hidden": hidden})


def part(default: Any = dataclasses.MISSING, **options: Any) -> Any:
    """A field that holds a pytree.

    With `inline=True` its keys appear without the field's name, with `hidden=True` it has none,
    and with `by_name=function` the key `<field>.name` replaces it by `function(name)`.
    """
    return dataclasses.field(default=default, metadata=options)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings(cls: type[T]) -> type[T]:
    """Declare a group of settings.

    Its `check` method, if it has one, tests the fields against each other, and may return a
    completed copy.
    """
    cls.__pydantic_config__ = pydantic.ConfigDict(extra="forbid")  # type: ignore[attr-defined]
    return jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, kw_only=True)(cls))


class Choice(enum.IntEnum):
    """A named option that is a leaf, so that it can change inside `jit`."""

    @classmethod
    def _missing_(cls, value: object) -> Any:
        return cls.__members__.get(str(value).upper())


class _Entry(NamedTuple):
    path: Path
    value: Any
    annotation: Any
    is_static: bool
    is_member: bool = False  # of a list or table, which has a key of its own


def dotted(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one table with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping)
        flat |= dotted(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


# Settings by dotted key, which may also be written as nested tables.
Table = Annotated[
    dict[str, Any], pydantic.BeforeValidator(lambda x: dotted(x) if isinstance(x, Mapping) else x)
]


@functools.cache
def _annotations(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True)


def _entries(group: Any, prefix: str = "", path: Path = ()) -> Iterator[tuple[str, _Entry]]:
    """Every key below a group. A key comes before the keys inside its value."""
    if not dataclasses.is_dataclass(group):
        return
    for field in dataclasses.fields(group):
        if field.metadata.get("hidden"):
            continue
        key, here, value = prefix + field.name, (*path, field.name), getattr(group, field.name)
        if dataclasses.is_dataclass(value):
            if "by_name" in field.metadata:
                yield f"{key}.name", _Entry(here, value, field.metadata["by_name"], True)
            inner = _entries(value, prefix if field.metadata.get("inline") else f"{key}.", here)
            yield from (item for item in inner if item[0] != f"{key}.name")
            continue
        annotation = _annotations(type(group))[field.name]  # type: ignore[arg-type]
        yield key, _Entry(here, value, annotation, field.metadata.get("static", False))
        for place, member in enumerate(value if isinstance(value, tuple) else ()):
            for inner_key, entry in _entries(member, f"{key}.{place}.", (*here, place)):
                yield inner_key, entry._replace(is_member=True)
        for name, member in value.items() if isinstance(value, dict) else ():
            yield f"{key}.{name}", _Entry((*here, name), member, Any, False, is_member=True)


def _entry(group: Any, key: str) -> _Entry:
    entries = dict(_entries(group))
    if key in entries:
        return entries[key]
    for known, table in entries.items():
        if isinstance(table.value, dict) and key.startswith(f"{known}."):  # a new member
            return _Entry((*table.path, key[len(known) + 1 :]), None, Any, False, is_member=True)
    section = [known for known in entries if known.startswith(key.partition(".")[0] + ".")]
    close = difflib.get_close_matches(key, entries, n=3, cutoff=0.75)
    hint = f"Did you mean {' or '.join(close)}?" if close else ""
    raise InputError(
        f"Unknown setting {key!r}. {hint or 'Known: ' + ', '.join(section or entries) + '.'}"
    )


def _replaced(group: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    member = _replaced(_member(group, step), rest, value) if rest else value
    if isinstance(step, int):
        return (*group[:step], member, *group[step + 1 :])
    if isinstance(group, dict):
        return {**group, step: member}
    return dataclasses.replace(group, **{step: member})


def _member(group: Any, step: Any) -> Any:
    return group[step] if isinstance(group, tuple | dict) else getattr(group, step)


@functools.cache
def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(annotation)


def _parsed(key: str, value: Any, entry: _Entry) -> Any:
    if dataclasses.is_dataclass(entry.value):  # chosen by name
        name = getattr(value, "name", value)
        return entry.value if name == entry.value.name else entry.annotation(name)  # type: ignore[union-attr]
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bool) and entry.annotation not in (bool, Any):
        value = str(value).lower()  # or it would pass for the number 0 or 1
    try:
        return _adapter(entry.annotation).validate_python(value)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        where, remedy = ".".join(map(str, (key, *problem["loc"]))), problem["msg"]
        if isinstance(entry.value, Choice):
            remedy = "Choose from " + ", ".join(option.name.lower() for option in type(entry.value))
        if problem["type"] == "unexpected_keyword_argument":
            raise InputError(f"Unknown setting {where!r}.") from None
        raise InputError(f"Cannot use {where} = {problem['input']!r}. {remedy}.") from None


def _checked(group: Any) -> Any:
    if type(group) is tuple:
        return tuple(map(_checked, group))
    if not dataclasses.is_dataclass(group):
        return group
    members = {f.name: _checked(getattr(group, f.name)) for f in dataclasses.fields(group)}
    group = dataclasses.replace(group, **members)  # type: ignore[type-var]
    return getattr(group, "check", lambda: None)() or group


def configure(group: T, changes: Mapping[str, Any] | None = None) -> T:
    """A checked copy of a group of settings, with changes given by dotted key.

    Raises `InputError` for an unknown key or an unusable value, changed or not.
    """
    # Choosing a part by name, or giving a whole list, decides which other keys exist.
    changes = dotted(changes or {})
    for key in sorted(changes, key=lambda key: (not key.endswith(".name"), key.count("."))):
        entry = _entry(group, key)
        group = _replaced(group, entry.path, _parsed(key, changes[key], entry))
    for key, entry in list(_entries(group)):
        value = functools.reduce(_member, entry.path, group)
        if (parsed := _parsed(key, value, entry)) is not value:
            group = _replaced(group, entry.path, parsed)
    return _checked(group)


def get(group: Any, key: str) -> Any:
    """The value of one setting."""
    return _entry(group, key).value


def is_choice(group: Any, key: str) -> bool:
    """Whether a setting's numbers stand for names, so that values in between mean nothing."""
    annotation = _entry(group, key).annotation
    return isinstance(annotation, type) and issubclass(annotation, Choice)


def replace_leaf(group: T, key: str, value: Any) -> T:
    """Set one numeric setting to a value that may be traced. The value is not checked."""
    entry = _entry(group, key)
    if entry.is_static or isinstance(entry.value, tuple | dict):
        raise InputError(f"{key} is part of the compiled program, so it cannot change in a stage.")
    return _replaced(group, entry.path, value)


def describe(group: Any) -> dict[str, Any]:
    """Every setting by dotted key, as JSON values. `configure` takes the result back."""
    return {
        key: entry.value.name if dataclasses.is_dataclass(entry.value) else _plain(entry.value)  # type: ignore[union-attr]
        for key, entry in _entries(group)
        if not entry.is_member
    }


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return describe(value)
    if isinstance(value, tuple):
        return [_plain(member) for member in value]
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    return value.name.lower() if isinstance(value, Choice) else value


def require_ordered(group: Any, section: str, low: str, high: str) -> None:
    """For `check` methods: one field must not exceed another."""
    if getattr(group, low) > getattr(group, high):
        raise InputError(
            f"{section}.{low} = {getattr(group, low)} is above {section}.{high} = "
            f"{getattr(group, high)}. Lower the first or raise the second."
        )
