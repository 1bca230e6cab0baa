"""The one validator of settings that change during a run, by a stage, by shaping or by a phase."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any

from ctrnn_synergies.configuration import entries, entry_of, replace_leaf
from ctrnn_synergies.errors import InputError


@contextlib.contextmanager
def made_in(place: str) -> Iterator[None]:
    """Say where a change that is refused was asked for."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {place}: {error}") from None


def require_numbers(group: Any, keys: Iterable[str]) -> None:
    """Refuse keys that cannot change inside the compiled loop."""
    for key in keys:
        replace_leaf(group, key, None)
        if entry_of(group, key).value is None:
            raise InputError(f"{key} has no value that could change.")


def finite(key: str, number: Any) -> float:
    if (
        isinstance(number, bool)
        or not isinstance(number, int | float)
        or not math.fabs(number) < 1e30
    ):
        raise InputError(f"Cannot change {key} by {number!r}. Give a finite number.")
    return float(number)


def switches_needed(group: Any, versions: Iterable[Any]) -> dict[str, bool]:
    """The static switches that some later version's numbers turn on, such as `noise.enabled`.

    All versions share one compiled loop, so these must be on from the start.
    """
    fixed = {key: x.plain for key, x in entries(group).items() if x.is_static and not x.is_member}
    switches = {}
    for version in versions:
        for key, entry in entries(version).items():
            if key in fixed and not key.startswith("shaping.") and entry.plain != fixed[key]:
                if entry.value is not True:
                    raise InputError(f"A stage or shaping would change {key}, as only a phase can.")
                switches[key] = True
    return switches
