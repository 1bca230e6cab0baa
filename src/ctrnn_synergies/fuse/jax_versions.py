"""Everything that `fuse` knows about how JAX's versions differ, or takes from its private parts."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr


def split_scan_operands(operands: Sequence[Any], params: Mapping[str, Any]) -> list[list[Any]]:
    """A scan's constants, initial carry and scanned arrays."""
    if "ft_in" in params:
        return [list(part) for part in params["ft_in"].update(operands).unpack()]
    constants = params["num_consts"]
    scanned = constants + params["num_carry"]
    return [list(operands[:constants]), list(operands[constants:scanned]), list(operands[scanned:])]


def open_jaxpr(jaxpr: Any) -> tuple[Jaxpr, Sequence[Any]]:
    """A jaxpr and its constants. Newer versions have one class where older ones have two."""
    return getattr(jaxpr, "jaxpr", jaxpr), getattr(jaxpr, "consts", ())


def called_jaxpr(params: Mapping[str, Any]) -> Jaxpr | ClosedJaxpr:
    """The body of a call wrapper such as `jit`, `checkpoint` or `custom_jvp`."""
    return params["jaxpr"] if "jaxpr" in params else params["call_jaxpr"]


def expand_high_level(primitive: Any, params: Mapping[str, Any], avals: Sequence[Any]) -> Any:
    """The jaxpr of ordinary primitives behind one of JAX 0.12's high-level primitives."""
    shapes = [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in avals]
    return jax.make_jaxpr(lambda *args: primitive.to_lojax(*args, **params))(*shapes)


def draws_plain_bits(params: Mapping[str, Any]) -> bool:
    """Whether a `random_bits` equation leaves JAX 0.12's new options alone."""
    return params.get("num_streams", 1) == 1 and params.get("order") is None


def vary_together(arrays: Sequence[jax.Array]) -> Sequence[jax.Array]:
    """Under `shard_map`, mark all arrays as varying over the same mesh axes."""
    from jax._src import core

    align = getattr(core, "auto_insert_reshard", None) or core.standard_insert_pvary  # type: ignore[attr-defined]
    return align(*arrays)


@contextlib.contextmanager
def fresh_numpy_constants() -> Iterator[None]:
    """Read NumPy arrays as they are now, at the present precision.

    JAX remembers how it converted an array, by its identity. So a constant that was once traced in
    float32 breaks a float64 trace, and one that is edited in place keeps its old values.
    """
    from jax._src import dtypes

    convert = dtypes.canonicalize_value
    dtypes.canonicalize_value = lambda x: convert(x.view() if type(x) is np.ndarray else x)
    try:
        yield
    finally:
        dtypes.canonicalize_value = convert


@contextlib.contextmanager
def in_float64() -> Iterator[None]:
    """Compute in float64, and share no converted constant with float32 traces before or after."""
    with jax.enable_x64(True), fresh_numpy_constants():
        yield
