"""What holds for the length of one of the library's whole calls, such as `evolve`."""

import _thread
import contextlib
import contextvars
import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import jax
from jax.experimental.compilation_cache import compilation_cache

from ctrnn_synergies import devices
from ctrnn_synergies.files import cache_folder
from ctrnn_synergies.fuse.jax_versions import fresh_numpy_constants

_FOLDER, _THRESHOLD = "jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs"


_memory: contextvars.ContextVar[dict[Any, Any]] = contextvars.ContextVar("memory")


@contextlib.contextmanager
def whole_call() -> Iterator[None]:
    devices.host()  # refuse now, not when the work is done and is to be scored
    token = _memory.set(_memory.get({}))
    try:
        with (
            _no_lost_interrupts(),
            _compiles_kept_on_disk(),
            fresh_numpy_constants(),
            devices.full_precision(),
        ):
            yield
    finally:
        _memory.reset(token)


def once[T](key: Hashable, work: Callable[[], T]) -> T:
    """Remember a result until the call ends. By the next, the user's code may have changed."""
    memory = _memory.get({})
    if key not in memory:
        memory[key] = work()
    return memory[key]


@contextlib.contextmanager
def _no_lost_interrupts() -> Iterator[None]:
    """Python drops a Ctrl-C that lands in JAX's garbage-collection callback, so send it again."""
    before = sys.unraisablehook

    def hook(dropped: Any) -> None:
        if dropped.exc_type is KeyboardInterrupt:  # a little later, or it would land in this hook
            threading.Timer(0.05, _thread.interrupt_main).start()
        else:
            before(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = before


@contextlib.contextmanager
def _compiles_kept_on_disk() -> Iterator[None]:
    """Compiling is most of a short run. A cache that the caller has set for JAX is left alone."""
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
