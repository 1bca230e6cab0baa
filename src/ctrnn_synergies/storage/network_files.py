"""Read and write bare CTRNNs in the formats that other researchers' code uses."""

import os
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.files import read_text, write_atomically
from ctrnn_synergies.networks.beer_format import NetworkFile, format_ns, parse_ns
from ctrnn_synergies.networks.ctrnn import CTRNN
from ctrnn_synergies.storage.archive import read_members

MAX_TEXT_BYTES = 2**28


def read_network(path: str | Path) -> NetworkFile:
    """Read an Izquierdo-style `.npz` at `path`, or Beer's `.ns` format under any other ending.

    The result is the `network`, and the `trailing` numbers that follow its weights.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    is_archive = path.suffix.lower() == ".npz"
    content: Any = read_members(path) if is_archive else read_text(path, MAX_TEXT_BYTES)
    try:
        loaded = _from_arrays(content) if is_archive else parse_ns(content)
        _require_usable(loaded.network)
    except ValueError as error:
        raise InputError(f"Cannot read {path} as a network. {error}") from None
    return loaded


def is_network_file(path: str | os.PathLike[str]) -> bool:
    """Whether a path is that of a bare network, and not of a controller file or a folder."""
    path = Path(path)
    if path.is_file() and zipfile.is_zipfile(path):
        return "timeconstants" in read_members(path)
    return ".ns" in (x.lower() for x in path.suffixes) and not path.is_dir()


def write_network(path: str | Path, network: CTRNN, trailing: Iterable[float] = ()) -> Path:
    """Write a `network` to `path` in Beer's `.ns` format, with any `trailing` numbers after it.

    >>> network = load("pretrained:stroke-up").controller.modules["up"].network
    >>> read_network(write_network("up.ns", network, [1, 2])).trailing.tolist()
    [1.0, 2.0]
    """
    path = Path(path)
    if path.suffix.lower() in (".npz", ".json", ".csv"):
        raise InputError(f"{path} would hold text in Beer's format. Give it the ending .ns.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, format_ns(network, trailing).encode())
    return path


def _from_arrays(arrays: Mapping[str, Any]) -> NetworkFile:
    names = ("timeconstants", "biases", "weights")
    if missing := [name for name in names if name not in arrays]:
        raise InputError(f"It lacks {' and '.join(missing)}. Use `export` on a run's champion.")
    time_constants, biases, weights = (np.asarray(arrays[name], float) for name in names)
    size = biases.size
    if not size or (time_constants.size, weights.shape) != (size, (size, size)):
        raise InputError(f"Its {size} biases do not fit its time constants and weights.")
    gains = np.asarray(arrays.get("gains", np.ones(size)), float).reshape(size)
    return NetworkFile(CTRNN(time_constants.ravel(), biases.ravel(), gains, weights), np.zeros(0))


def _require_usable(network: CTRNN) -> None:
    for name, values in network._asdict().items():
        if not np.isfinite(values).all():
            raise InputError(f"Its {name.replace('_', ' ')} are not all finite.")
    if (network.time_constants <= 0).any():
        raise InputError("Its time constants must be above 0.")
