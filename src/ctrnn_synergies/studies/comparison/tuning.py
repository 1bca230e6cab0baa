"""Choose each search's first step size, with the same effort for every arm.

A try is a whole run, since a shorter one may end before any step size has shown its worth.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from ctrnn_synergies.configuration import configure
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.results import Result

TUNINGS = (0.1, 0.3, 1.0)
UNTUNED = TUNINGS[1]

_SEED_OFFSET = 1_000_000


def tuned(recipe: Recipe, seed: int, tuning: float, fixed: Collection[str]) -> Recipe:
    """`tuning` is the factor on the first step size, and the spread of the first genomes."""
    changes = {
        f"optimiser.{key}": x for key, x in recipe.experiment.optimiser.tuned(tuning).items()
    }
    changes["network.initial_spread"] = tuning
    return configure(recipe, {"seed": seed} | {k: x for k, x in changes.items() if k not in fixed})


def spare_seed(seed: int) -> int:
    """So that a try repeats none of the compared searches."""
    return (seed + _SEED_OFFSET) % 2**32


def try_all(
    searches: Sequence[str],
    seeds: Sequence[int],
    job_for: Callable[[str, int, float], Job],
    complete: Callable[[Sequence[Job]], Sequence[Result]],
) -> pd.DataFrame:
    """One row for each search, seed and tuning, with the validation error that it reached."""
    tries = [(name, seed, tuning) for name in searches for seed in seeds for tuning in TUNINGS]
    finished = complete([job_for(*each) for each in tries])
    errors = np.array([result.provenance["validation_error"] for result in finished], float)
    table = pd.DataFrame(tries, columns=["search", "seed", "tuning"])
    return table.assign(error=errors)


def best(tries: pd.DataFrame, search: str) -> float:
    means = tries[tries["search"] == search].fillna(np.inf).groupby("tuning")["error"].mean()
    return float(means.idxmin()) if len(means) else UNTUNED
