"""The checkpoints of many runs of one shape at one generation, as one file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.run_folder import Checkpoint

_STACKED = ("state", "history")


def save_chunk(path: Path, checkpoints: Mapping[str, Checkpoint]) -> None:
    """`checkpoints` is by each run's file. Their populations are not kept."""
    first = next(iter(checkpoints.values()))
    sections = {
        title: {
            name: np.stack([getattr(x, title)[name] for x in checkpoints.values()])
            for name in getattr(first, title)
        }
        for title in _STACKED
    }
    # Each run has had its own number of champions, so their genomes lie end to end.
    genomes = [genome for x in checkpoints.values() for genome in x.champions.values()]
    sizes = {
        run: {name: genome.size for name, genome in x.champions.items()}
        for run, x in checkpoints.items()
    }
    archive.write_archive(
        path,
        {"generation": first.generation, "phase": first.phase, "runs": sizes},
        archive.joined(sections) | {"champions": np.concatenate(genomes or [np.zeros(0)])},
    )


def load_chunk(path: Path) -> dict[str, Checkpoint]:
    metadata, arrays = archive.read_archive(path)
    try:
        sizes = [size for run in metadata["runs"].values() for size in run.values()]
        genomes = iter(np.split(arrays["champions"], np.cumsum(sizes, dtype=int)))
        state, history = (archive.section(arrays, title) for title in _STACKED)
        return {
            run: Checkpoint(
                metadata["generation"],
                metadata["phase"],
                np.zeros(0),
                {name: x[number] for name, x in state.items()},
                {name: x[number] for name, x in history.items()},
                {name: next(genomes) for name in champions},
            )
            for number, (run, champions) in enumerate(metadata["runs"].items())
        }
    except KeyError as error:
        raise archive.DamagedFileError(path, f"it lacks {error}") from None


def runs_in(path: Path) -> list[str]:
    """The files of a chunk's runs. A damaged chunk holds none."""
    try:
        return list(archive.read_archive(path, only=["champions"])[0].get("runs", ()))
    except archive.DamagedFileError:
        return []
