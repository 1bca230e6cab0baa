"""Open whatever a call has stored."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from ctrnn_synergies import rollout
from ctrnn_synergies.storage.tables import read_table
from ctrnn_synergies.studies import results
from ctrnn_synergies.studies.results import Result, Source
from ctrnn_synergies.studies.sources import STUDY_TABLE, is_study


def load(
    source: Source, *, task: rollout.Task | None = None, optimiser: Any = None
) -> Result | pd.DataFrame:
    """Open a `source`. This imports and runs nothing.

    >>> sorted(load("pretrained:diagonal").controller.modules)
    ['coordinator', 'left', 'up']

    A run folder, a controller file or `pretrained:NAME` gives a `Result`. Give its `task`, and for
    the `recipe` also its `optimiser`, if they cannot be imported by name. The folder of a sweep or
    a comparison gives its table, with one row for each run.
    """
    if isinstance(source, Result) or not is_study(source):
        return results.load(source, task=task, optimiser=optimiser)
    table = read_table(Path(source, STUDY_TABLE))
    if "champion" in table:
        table["champion"] = [os.fspath(Path(source, file)) for file in table["champion"]]
    table.attrs["out"] = Path(source)
    return table
