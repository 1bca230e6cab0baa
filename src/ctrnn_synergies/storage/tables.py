"""Name the columns of tables, and write them as CSV."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ctrnn_synergies.files import write_atomically


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value


def write_table(path: Path, table: pd.DataFrame) -> None:
    safe = table.rename(columns=_as_text)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = safe[column].map(_as_text)
    write_atomically(path, safe.to_csv(index=False).encode())


def named_beside(own: Collection[str], metrics: Mapping[str, Any]) -> dict[str, Any]:
    """A task's metrics by the names of their columns, which are `task_NAME` for any of our own."""

    def column(name: str) -> str:
        taken = {*own, *metrics} if name in own else ()
        while name in taken:
            name = f"task_{name}"
        return name

    return {column(name): value for name, value in metrics.items()}
