"""Tell the caller how a run is going, and stop it where they wish."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from ctrnn_synergies.errors import InputError


class Progress(NamedTuple):
    generation: int
    generations: int
    best_fitness: float
    champion_error: float

    def for_a_bar(self) -> tuple[int, int, str]:
        note = f"fitness {self.best_fitness:.4f}  champion's error {self.champion_error:.4f}"
        return self.generation, self.generations, note


OnProgress = Callable[[Progress], None] | Literal[False]
OnGeneration = Callable[[dict[str, Any]], Any]


@dataclasses.dataclass(frozen=True)
class Watcher:
    on_progress: OnProgress | None = None
    on_generation: OnGeneration | None = None
    stop_at_error: float | None = None

    def __post_init__(self) -> None:
        for name in ("on_progress", "on_generation"):
            if (given := getattr(self, name)) and not callable(given):
                raise InputError(f"{name} must be a function, not {given!r}.")
        target = self.stop_at_error
        if target is not None and not (isinstance(target, numbers.Real) and math.isfinite(target)):
            raise InputError(f"stop_at_error must be a finite number, not {target!r}.")

    def rows_until_stop(self, columns: Mapping[str, np.ndarray]) -> int | None:
        """Hand over new rows of the history. If one stops the run, return its place, from 1."""
        if self.on_generation is None and self.stop_at_error is None:
            return None
        for count, values in enumerate(
            zip(*(x.tolist() for x in columns.values()), strict=True), 1
        ):
            row = dict(zip(columns, values, strict=True))
            is_good = self.stop_at_error is not None and row["champion_error"] <= self.stop_at_error
            answer = self.on_generation(row) if self.on_generation else None
            if is_good or _is_true(answer):
                return count
        return None

    def report(self, columns: Mapping[str, np.ndarray], generations: int) -> None:
        if self.on_progress:
            figures = (float(columns[name][-1]) for name in ("best_fitness", "champion_error"))
            self.on_progress(Progress(int(columns["generation"][-1]), generations, *figures))


def _is_true(answer: Any) -> bool:
    """A logger's return value, such as the count from `file.write`, is no wish to stop."""
    return answer is True or (getattr(answer, "dtype", None) == np.dtype(bool) and bool(answer))
