"""Keep kernels and verdicts on disk. A missing, damaged or unwritable entry only costs time."""

import contextlib
import hashlib
from collections.abc import Callable

import llvmlite

from ctrnn_synergies.files import cache_folder, write_atomically

_DIGEST_BYTES = hashlib.sha256().digest_size


def kernel_key(module: str, target: str) -> str:
    """Names a kernel by everything that its machine code depends on."""
    return hashlib.sha256(f"{llvmlite.__version__}\n{target}\n{module}".encode()).hexdigest()[:40]


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    if (content := read(key)) is None:
        write(key, content := make())
    return content


def read(key: str) -> bytes | None:
    with contextlib.suppress(OSError):
        entry = (cache_folder() / f"{key}.kernel").read_bytes()
        digest, content = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
        if digest == _digest(key, content):
            return content
    return None


def write(key: str, content: bytes) -> None:
    with contextlib.suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        write_atomically(cache_folder() / f"{key}.kernel", _digest(key, content) + content)


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
