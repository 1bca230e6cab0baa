"""Options that several commands share, and how they become settings."""

import contextlib
import itertools
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ctrnn_synergies.errors import InputError

Task = Annotated[str, typer.Argument(help="A built-in task such as stroke-up, or module:object.")]
Source = Annotated[str, typer.Argument(help="A run folder, or pretrained:TASK.")]
Preset = Annotated[str, typer.Option(help="The settings to start from: default, thesis, ...")]
Seed = Annotated[int | None, typer.Option(help="Decides all of the run's random numbers.")]
Generations = Annotated[int | None, typer.Option(help="The total after which to stop.")]
Population = Annotated[int | None, typer.Option(help="Individuals per generation.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as fitness.k=50."),
]
Engine = Annotated[str | None, typer.Option(help="auto, fused, xla or mujoco.")]
Out = Annotated[Path | None, typer.Option(help="The folder to write to.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def split_assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"Expected KEY=VALUE, not {text!r}.")
    return key.strip(), value.strip()


def parse_value(text: str) -> Any:
    """A TOML value, or else the text itself, so that names need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def gather(config: Path | None, assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    """A file's settings, overridden by --set, overridden by the named flags."""
    from ctrnn_synergies.studies.presets import read_config
    from ctrnn_synergies.studies.recipe import merged

    typed = {key: parse_value(value) for key, value in map(split_assignment, assignments or [])}
    given = {key: value for key, value in flags.items() if value is not None}
    return merged(read_config(config) if config else {}, typed | given)


@contextlib.contextmanager
def free_folder(name: str) -> Iterator[Path]:
    """Claim runs/NAME, or runs/NAME-2 and so on if that is taken.

    Making the folder is the claim, so two commands that start together get one each. It is
    removed again if nothing is written to it.
    """
    stem = re.sub(r"[^\w.-]", "-", name)
    candidates = (Path("runs", stem if n == 1 else f"{stem}-{n}") for n in itertools.count(1))
    Path("runs").mkdir(exist_ok=True)
    for path in candidates:
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            break
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):
            path.rmdir()
