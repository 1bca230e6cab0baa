"""Versioned files of arrays and metadata. Reading one never executes anything from it."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.files import read_text, write_atomically

FORMAT_VERSION = 2
MAX_ARCHIVE_BYTES = 16 * 2**30

_METADATA = "metadata.json"
# What zipfile, json and NumPy raise on damaged bytes.
_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, RuntimeError, OSError)


class DamagedFileError(InputError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged or cut off ({cause}). Restore it from a copy.")


def to_json(value: Any, indent: int | None = 2) -> str:
    """Strict JSON, in which a number that is not finite becomes null."""
    finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
    return json.dumps(finite, indent=indent, ensure_ascii=False) + "\n"


def _stamped(metadata: Mapping[str, Any], indent: int | None = 2) -> bytes:
    return to_json({"format_version": FORMAT_VERSION, **metadata}, indent).encode()


def _require_known_version(path: Path, metadata: Any) -> dict[str, Any]:
    version = metadata.pop("format_version", None) if isinstance(metadata, dict) else None
    if not isinstance(version, int):
        raise DamagedFileError(path, "it has no format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade ctrnn-synergies."
        )
    return metadata


def write_metadata(path: Path, metadata: Mapping[str, Any]) -> None:
    write_atomically(path, _stamped(metadata))


def read_metadata(path: Path) -> dict[str, Any]:
    try:
        metadata = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise DamagedFileError(path, error) from None
    return _require_known_version(path, metadata)


def joined(sections: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Sections of named arrays, as one set of arrays named `section/name`."""
    return {f"{title}/{name}": x for title, part in sections.items() for name, x in part.items()}


def section(arrays: Mapping[str, Any], title: str) -> dict[str, Any]:
    prefix = f"{title}/"
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def write_archive(path: Path, metadata: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    with zipfile.ZipFile(content, "a") as archive:
        text = _stamped(metadata, indent=None)  # indenting takes most of the time of a small file
        archive.writestr(zipfile.ZipInfo(_METADATA), text, zipfile.ZIP_DEFLATED)
    write_atomically(path, content.getvalue())


def read_archive(
    path: Path, only: Collection[str] | None = None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The metadata, and all the arrays or `only` some."""
    members = read_members(path, only and [_METADATA, *(f"{name}.npy" for name in only)])
    try:
        metadata = json.loads(members.pop(_METADATA))
    except (KeyError, ValueError) as error:
        raise DamagedFileError(path, f"no readable {_METADATA}") from error
    return _require_known_version(path, metadata), members


def read_members(path: Path, only: Collection[str] | None = None) -> dict[str, Any]:
    """An `.npz` file's arrays by name, and the bytes of its other members."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
                    raise ValueError(f"it claims more than {MAX_ARCHIVE_BYTES:,} bytes")
                contents = {name: archive.read(name) for name in only or archive.namelist()}
            return {
                name.removesuffix(".npy"): _array(content) if name.endswith(".npy") else content
                for name, content in contents.items()
            }
        except _DAMAGE as error:
            raise DamagedFileError(path, error) from None


def _array(content: bytes) -> np.ndarray:
    """`np.load` would allocate whatever the header claims before it read anything."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * dtype.itemsize > len(content):
        raise ValueError(f"an array claims the shape {shape}, which its bytes do not fill")
    return np.load(io.BytesIO(content), allow_pickle=False)
