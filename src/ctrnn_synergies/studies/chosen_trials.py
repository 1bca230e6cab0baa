"""Score a champion trial by trial, on trials that one chooses."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ctrnn_synergies.rollout import chosen
from ctrnn_synergies.storage.tables import named_beside
from ctrnn_synergies.studies import scoring
from ctrnn_synergies.studies.results import Source, fresh_trials, load
from ctrnn_synergies.studies.whole_call import whole_call


@whole_call()
def evaluate_trials(
    source: Source,
    trials: chosen.Rows | pd.DataFrame,
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """A table with a row for each trial: its chosen numbers, `fitness`, `error` and the metrics.

        table = evaluate_trials("pretrained:categorical", trial_grid(offset=[0, 9], is_circle=1))

    `source` is a result, a run folder, a controller file or `pretrained:NAME`. `trials` is a list
    of dicts or a table. Whatever it leaves open is drawn as in a test trial, from `seed`.
    `settings` changes the task. The trials run in float64, and a body in C MuJoCo.
    """
    result, rows = load(source), chosen.as_rows(trials)
    task = scoring.task_for_testing(result.task, result.controller, settings)
    scores = scoring.measure(task, result.controller, fresh_trials(task, rows, seed))
    table = pd.DataFrame(rows)
    return table.assign(**named_beside({*table.columns}, scores))
