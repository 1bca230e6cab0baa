"""Name the columns of tables, and write and read them as CSV."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ctrnn_synergies.files import write_atomically
from ctrnn_synergies.storage.archive import DamagedFileError


def _is_risky(value: Any) -> bool:
    """A spreadsheet would run text that starts like a formula."""
    return isinstance(value, str) and value.lstrip("'").startswith(("=", "+", "-", "@", "\t", "\r"))


def _with_risky_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def cell(value: Any) -> Any:
        return change(value) if _is_risky(value) else value

    changed = table.rename(columns=cell)
    for column in changed.select_dtypes(exclude="number"):
        changed[column] = changed[column].map(cell)
    return changed


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_atomically(path, _with_risky_text(table, "'{}".format).to_csv(index=False).encode())


def read_table(path: Path) -> pd.DataFrame:
    """The table that `write_table` was given."""
    try:
        # Only an empty cell is missing: a setting may well be called "None" or "NA".
        table = pd.read_csv(path, keep_default_na=False, na_values="")
    except ValueError as error:
        raise DamagedFileError(path, error) from None
    return _with_risky_text(table, lambda text: text.removeprefix("'"))


def named_beside(own: Collection[str], metrics: Mapping[str, Any]) -> dict[str, Any]:
    """A task's metrics by the names of their columns, which are `task_NAME` for any of our own."""

    def column(name: str) -> str:
        taken = {*own, *metrics} if name in own else ()
        while name in taken:
            name = f"task_{name}"
        return name

    return {column(name): value for name, value in metrics.items()}
