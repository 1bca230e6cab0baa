"""Open a run folder, a controller file or a shipped controller, without importing any code."""

import os
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from ctrnn_synergies import names
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import ControllerFile, load_controller
from ctrnn_synergies.storage.run_folder import RunFolder


class Opened(NamedTuple):
    stored: ControllerFile
    folder: Path | None = None
    evaluation: dict[str, Any] | None = None


def shipped_files() -> dict[str, Path]:
    folders = (Path(str(resources.files(package)), "pretrained") for package in names.PRETRAINED)
    return dict(sorted((path.stem, path) for folder in folders for path in folder.glob("*.npz")))


def open_source(source: str | os.PathLike[str]) -> Opened:
    scheme, _, name = os.fspath(source).partition(":")
    if scheme == "pretrained":
        if name not in (files := shipped_files()):
            raise InputError(f"There is no pretrained:{name}. There are: {', '.join(files)}.")
        return Opened(load_controller(files[name]))
    if Path(source).is_file():
        stored = load_controller(Path(source))
        return Opened(stored, None, with_nan(stored.provenance.get("held_out")))
    if Path(source).suffix == ".npz" and not Path(source).exists():
        raise InputError(f"There is no file {source}.")
    folder = RunFolder(Path(source))
    folder.read_description()
    if not folder.champion.exists():
        raise InputError(f"{folder.path} has no champion yet. Continue it with `resume`.")
    checkpoint, stored = folder.load_checkpoint(), load_controller(folder.champion)
    stored = stored._replace(history=checkpoint.history, champions=checkpoint.champions)
    evaluation = archive.read_metadata(folder.evaluation) if folder.evaluation.exists() else None
    return Opened(stored, folder.path, with_nan(evaluation))


def with_nan(value: Any, *, is_member: bool = False) -> Any:
    """JSON holds a number that is not finite as null."""
    if isinstance(value, dict):
        return {name: with_nan(member, is_member=True) for name, member in value.items()}
    return float("nan") if value is None and is_member else value
