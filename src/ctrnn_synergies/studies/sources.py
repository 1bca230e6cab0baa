"""Open a run folder, a controller file or a shipped controller, without importing any code."""

import os
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from ctrnn_synergies import names
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import ControllerFile, load_controller
from ctrnn_synergies.storage.network_files import is_network_file
from ctrnn_synergies.storage.run_folder import RunFolder

STUDY_TABLE = "results.csv"


class Opened(NamedTuple):
    stored: ControllerFile
    folder: Path | None = None
    evaluation: dict[str, Any] | None = None


def shipped_files() -> dict[str, Path]:
    folders = (Path(str(resources.files(package)), "pretrained") for package in names.PRETRAINED)
    return dict(sorted((path.stem, path) for folder in folders for path in folder.glob("*.npz")))


def is_study(source: str | os.PathLike[str]) -> bool:
    return Path(source, STUDY_TABLE).is_file() and not RunFolder(Path(source)).description.exists()


def open_source(source: str | os.PathLike[str]) -> Opened:
    scheme, _, name = os.fspath(source).partition(":")
    if scheme == "pretrained":
        if name not in (files := shipped_files()):
            raise InputError(f"There is no pretrained:{name}. There are: {', '.join(files)}.")
        return Opened(load_controller(files[name]))
    if is_study(source):
        raise InputError(
            f"{source} holds many runs. Name one of the files in the column `champion` of its "
            f"{STUDY_TABLE}."
        )
    if Path(source).is_file():
        stored = _controller_in(Path(source))
        return Opened(stored, None, with_nan(stored.provenance.get("held_out")))
    if Path(source).suffix in (".npz", ".ns") and not Path(source).exists():
        raise InputError(f"There is no file {source}.")
    folder = RunFolder(Path(source))
    if (folder.path / "sweep.json").exists():
        raise InputError(f"The sweep in {source} is unfinished. Repeat its command to continue it.")
    folder.read_description()
    if not folder.champion.exists():
        raise InputError(f"{folder.path} has no champion yet. Continue it with `resume`.")
    checkpoint, stored = folder.load_checkpoint(), load_controller(folder.champion)
    stored = stored._replace(history=checkpoint.history, champions=checkpoint.champions)
    evaluation = archive.read_metadata(folder.evaluation) if folder.evaluation.exists() else None
    return Opened(stored, folder.path, with_nan(evaluation))


def _controller_in(path: Path) -> ControllerFile:
    try:
        return load_controller(path)
    except archive.DamagedFileError:
        if not is_network_file(path):
            raise
    raise InputError(
        f"{path} is a bare network. Give it a task first, with `import_network` or the command "
        "`import`."
    )


def with_nan(value: Any, *, is_member: bool = False) -> Any:
    """JSON holds a number that is not finite as null."""
    if isinstance(value, dict):
        return {name: with_nan(member, is_member=True) for name, member in value.items()}
    return float("nan") if value is None and is_member else value
