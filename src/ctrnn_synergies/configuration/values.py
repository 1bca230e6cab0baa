"""The kinds of value that settings take, with their limits."""

import enum
from collections.abc import Mapping
from typing import Annotated, Any

import pydantic

MAX_COUNT = 10_000_000

# The bound keeps every setting finite in float32.
Real = Annotated[float, pydantic.Field(allow_inf_nan=False, ge=-1e30, le=1e30)]
NonNegative = Annotated[Real, pydantic.Field(ge=0)]
Positive = Annotated[Real, pydantic.Field(gt=0)]
Fraction = Annotated[Real, pydantic.Field(ge=0, le=1)]
Count = Annotated[int, pydantic.Field(ge=1, le=MAX_COUNT)]


class Choice(enum.IntEnum):
    """A named option that is a leaf, so that it can change inside `jit`."""

    @classmethod
    def _missing_(cls, value: object) -> Any:
        return cls.__members__.get(str(value).upper())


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
