"""Keep XLA's compiled programs on disk, since compiling them is most of a short run."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import jax
from jax.experimental.compilation_cache import compilation_cache

from ctrnn_synergies.files import cache_folder

_FOLDER, _THRESHOLD = "jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs"


@contextlib.contextmanager
def cached_compiles() -> Iterator[None]:
    """For one of the library's own calls only, and only if the caller has set no cache for JAX."""
    before = {name: jax.config.values[name] for name in (_FOLDER, _THRESHOLD)}
    if before[_FOLDER] is not None:
        yield
        return
    _switch_to({_FOLDER: str(cache_folder() / "xla"), _THRESHOLD: 0.0})
    try:
        with warnings.catch_warnings():  # a damaged or unwritable entry only costs a compile
            warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation")
            yield
    finally:
        _switch_to(before)


def _switch_to(options: dict[str, Any]) -> None:
    for name, value in options.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()
