"""The files of one run. Every write is atomic, and one process at a time may write."""

import contextlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage import archive


class Checkpoint(NamedTuple):
    generation: int
    phase: int
    population: np.ndarray  # genomes for seeding other runs, the most promising first
    state: dict[str, np.ndarray]  # the search's arrays, by their path in its pytree
    history: dict[str, np.ndarray]  # columns with one row per generation
    champions: dict[str, np.ndarray]  # genomes by "phase/generation"


_SECTIONS = ("state", "history", "champions")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be a folder's only writer. The system drops the lock when a process dies, however it does."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is working in {folder}. Wait for it.") from None
    with lock:
        for draft in folder.glob(".*.partial"):
            draft.unlink()
        yield


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.description = self.path / "run.json"
        self.attached = self.path / "attached.npz"
        self.champion = self.path / "champion.npz"
        self.history = self.path / "history.csv"
        self.evaluation = self.path / "evaluation.json"
        # Checkpoints alternate between two files, so one survives whatever happens to the other.
        self._slots = [self.path / "checkpoint-a.npz", self.path / "checkpoint-b.npz"]

    def require_free(self) -> None:
        """Refuse a folder that holds anything but the remains of a run that never started."""
        if self.description.exists():
            raise InputError(
                f"{self.path} already holds a run. Continue it with `resume`, or choose another "
                "folder."
            )
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Choose a new or empty folder.")
        remains = {self.attached, self._slots[0]} if not self.champion.exists() else set()
        if any(x not in remains for x in self.path.glob("[!.]*")):
            raise InputError(f"{self.path} is not empty. Choose a new or empty folder.")

    def read_description(self) -> dict[str, Any]:
        if not self.description.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {self.description.name}.")
        return archive.read_metadata(self.description)

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        arrays = archive.joined({title: getattr(checkpoint, title) for title in _SECTIONS})
        arrays["population"] = checkpoint.population
        metadata = {"generation": checkpoint.generation, "phase": checkpoint.phase}
        archive.write_archive(self._slots[0], metadata, arrays)
        self._slots.reverse()

    def load_checkpoint(self) -> Checkpoint:
        """The latest checkpoint that is whole. The next save goes to the other file."""
        whole, problems = {}, []
        for slot in filter(Path.exists, self._slots):
            try:
                whole[slot] = _read_checkpoint(slot)
            except archive.DamagedFileError as error:
                problems.append(str(error))
        if not whole:
            raise InputError(" ".join(problems) or f"{self.path} has no checkpoint.")
        latest = max(whole, key=lambda slot: whole[slot].generation)
        self._slots.sort(key=lambda slot: slot == latest)
        for problem in problems:
            generation = whole[latest].generation
            warnings.warn(f"{problem} Using the one of generation {generation}.", stacklevel=2)
        return whole[latest]


def _read_checkpoint(path: Path) -> Checkpoint:
    metadata, arrays = archive.read_archive(path)
    try:
        sections = (archive.section(arrays, title) for title in _SECTIONS)
        return Checkpoint(
            metadata["generation"], metadata["phase"], arrays["population"], *sections
        )
    except KeyError as error:
        raise archive.DamagedFileError(path, f"it lacks {error}") from None
