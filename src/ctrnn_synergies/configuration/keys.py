"""Address the settings inside a group by dotted key."""

import dataclasses
import difflib
import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np

from ctrnn_synergies.configuration.declaring import first_default, limits
from ctrnn_synergies.configuration.values import Choice
from ctrnn_synergies.errors import InputError

Path = tuple[str | int, ...]

_SCALARS = frozenset({bool, int, float, str})


class Entry(NamedTuple):
    path: Path  # through fields, places in lists, and names in tables
    value: Any
    holder: type | None = None  # the class with the field; a table's member has none
    is_static: bool = False
    is_member: bool = False  # of a list or table, which has a key of its own
    registry: Any = None  # for the key that names the kind of a part

    @property
    def limits(self) -> tuple[Any, ...]:
        return limits(self.holder, self.path[-1]) if self.holder else ()

    @property
    def first_default(self) -> Any:
        return (
            first_default(self.holder, str(self.path[-1])) if self.holder else dataclasses.MISSING
        )

    @property
    def plain(self) -> Any:
        return self.registry.name_of(self.value) if self.registry else plain(self.value)


def is_group(value: Any) -> bool:
    """Whether a value has settings of its own. Its class may still lack the decorator."""
    return hasattr(type(value), "__pydantic_config__") and dataclasses.is_dataclass(value)


@functools.lru_cache(maxsize=1024)
def _shown_fields(cls: Any) -> list[tuple[str, bool, bool, Any]]:
    shown = ((x.name, x.metadata) for x in dataclasses.fields(cls) if not x.metadata.get("hidden"))
    return [
        (name, x.get("static", False), x.get("inline", False), x.get("registry"))
        for name, x in shown
    ]


def _walk(
    group: Any, prefix: str = "", path: Path = (), in_static: bool = False, in_list: bool = False
) -> list[tuple[str, Entry]]:
    cls: Any = type(group)
    found = []
    for name, is_static, is_inline, registry in _shown_fields(cls):
        key, here, value = prefix + name, (*path, name), getattr(group, name)
        if is_scalar(value) and not registry:  # most are, and a sweep walks millions
            found.append((key, Entry(here, value, cls, is_static or in_static, in_list)))
            continue
        if is_static and not _is_storable(value):
            continue
        is_static = is_static or in_static
        if registry:
            found.append((f"{key}.name", Entry(here, value, cls, True, in_list, registry)))
        if is_group(value):
            inner = _walk(value, prefix if is_inline else f"{key}.", here, is_static, in_list)
            found += [x for x in inner if x[0] != f"{key}.name"] if registry else inner
        elif not registry:
            found.append((key, Entry(here, value, cls, is_static, in_list)))
            for place, member in enumerate(value if isinstance(value, tuple) else ()):
                if is_group(member):
                    found += _walk(member, f"{key}.{place}.", (*here, place), in_static, True)
            for name, member in value.items() if isinstance(value, dict) else ():
                found.append((f"{key}.{name}", Entry((*here, name), member, None, in_static, True)))
    return found


def _is_storable(value: Any) -> bool:
    """A static function or wiring is part of the task's code, and no setting."""
    return not callable(value) and (is_group(value) or not dataclasses.is_dataclass(value))


def entries(group: Any) -> dict[str, Entry]:
    """Every key below a group. A key comes before the keys inside its value."""
    found: dict[str, Entry] = {}
    for key, entry in _walk(group) if is_group(group) else ():
        if key in found:
            raise InputError(
                f"The task's field {key!r} has the name of a setting of the run, so the two "
                "could not be told apart. Rename the field."
            )
        found[key] = entry
    return found


def entry_of(group: Any, key: str) -> Entry:
    return entry_among(entries(group), key)


def entry_among(known: dict[str, Entry], key: str) -> Entry:
    if key in known:
        return known[key]
    if f"{key}.name" in known and known[f"{key}.name"].registry:
        return known[f"{key}.name"]
    for name, table in known.items():
        if isinstance(table.value, dict) and key.startswith(f"{name}."):  # a new member
            return Entry((*table.path, key[len(name) + 1 :]), None, is_member=True)
    section = [name for name in known if name.startswith(key.partition(".")[0] + ".")]
    close = difflib.get_close_matches(key, known, n=3, cutoff=0.75)
    hint = f"Did you mean {' or '.join(close)}?" if close else ""
    raise InputError(
        f"Unknown setting {key!r}. {hint or 'Known: ' + ', '.join(section or known) + '.'}"
    )


def get(group: Any, key: str) -> Any:
    """The value of one setting."""
    return entry_of(group, key).value


def is_choice(group: Any, key: str) -> bool:
    """Whether a setting's numbers stand for names, so that values in between mean nothing."""
    return any(isinstance(x, type) and issubclass(x, Choice) for x in entry_of(group, key).limits)


def is_under(key: str, others: Iterable[str]) -> bool:
    """Whether a key is one of the others, or lies inside one."""
    return f"{key}.".startswith(tuple(f"{other}." for other in others))


def describe(group: Any) -> dict[str, Any]:
    """Every setting of a `group`, such as a task or a recipe, by dotted key and as JSON values.

    >>> describe(Noise(sensor=0.1))["sensor"]
    0.1

    `configure` takes the result back.
    """
    return {key: entry.plain for key, entry in entries(group).items() if not entry.is_member}


def is_scalar(value: Any) -> bool:
    return type(value) in _SCALARS


def plain(value: Any) -> Any:
    if is_scalar(value):
        return value
    if is_group(value):
        return describe(value)
    if isinstance(value, tuple | list):
        return [plain(member) for member in value]
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        return value.tolist()
    return value.name.lower() if isinstance(value, Choice) else value
