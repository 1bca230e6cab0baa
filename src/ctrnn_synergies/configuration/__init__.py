"""Frozen dataclasses that are both JAX pytrees and validated, dotted-key configuration.

A plain field is a pytree leaf: it is traced, can be vmapped, and never causes a recompile. A
`static` field fixes shapes or code. Nothing is checked on construction, because JAX rebuilds these
objects around tracers; `configure` checks everything, on the host.
"""

from ctrnn_synergies.configuration.changing import (
    configure,
    replace_leaf,
    require_ordered,
    stated_keys,
)
from ctrnn_synergies.configuration.declaring import part, settings, static
from ctrnn_synergies.configuration.keys import (
    Entry,
    describe,
    entries,
    entry_of,
    get,
    is_choice,
    is_under,
    plain,
)
from ctrnn_synergies.configuration.values import (
    MAX_COUNT,
    Choice,
    Count,
    Fraction,
    NonNegative,
    Positive,
    Real,
    Table,
    dotted,
)

__all__ = [
    "MAX_COUNT", "Choice", "Count", "Entry", "Fraction", "NonNegative", "Positive", "Real", "Table",
    "configure", "describe", "dotted", "entries", "entry_of", "get", "is_choice", "is_under",
    "part", "plain", "replace_leaf", "require_ordered", "settings", "stated_keys", "static",
]  # fmt: skip
