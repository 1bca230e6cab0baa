"""`fuse` itself: trace a function, flatten it once, and call its kernel."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np

from ctrnn_synergies import devices
from ctrnn_synergies.fuse import device_check, operation, probe
from ctrnn_synergies.fuse.graph import CannotFuseError
from ctrnn_synergies.fuse.program import Program, build_program, pack


class FallbackWarning(UserWarning):
    """A function could not be fused, and runs under plain XLA instead."""


@dataclass(frozen=True)
class _Layout:
    """A pytree as plain arrays: kernels take random keys as their 32-bit words."""

    tree: Any
    key_types: tuple[Any, ...]

    def restore(self, arrays: Any) -> Any:
        return self.tree.unflatten(
            x if kind is None else jax.random.wrap_key_data(x, dtype=kind)
            for x, kind in zip(arrays, self.key_types, strict=True)
        )


def _key_type(leaf: Any) -> Any:
    is_key = jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    return leaf.dtype if is_key else None


def _plain_arrays(values: Any) -> tuple[list[jax.Array], _Layout]:
    leaves, tree = jax.tree.flatten(values)
    arrays = [jnp.asarray(leaf) for leaf in leaves]
    plain = [x if _key_type(x) is None else jax.random.key_data(x) for x in arrays]
    return plain, _Layout(tree, tuple(map(_key_type, arrays)))


@functools.lru_cache(maxsize=32)
def _prepare(
    function: Callable[..., Any],
    layout: _Layout,
    shapes: tuple[jax.ShapeDtypeStruct, ...],
    x64: bool,
) -> tuple[Program, _Layout] | str:
    """The program and the layout of its results, or the reason why there is none."""
    result_layouts = []

    def on_arrays(*arrays: jax.Array) -> list[jax.Array]:
        results, result_layout = _plain_arrays(function(*layout.restore(arrays)))
        result_layouts.append(result_layout)
        return results

    jaxpr = jax.make_jaxpr(on_arrays)(*shapes)
    if any(isinstance(constant, jax.core.Tracer) for constant in jaxpr.consts):
        return "it closes over a traced value, which must be passed as an argument instead"
    try:
        program = build_program(jaxpr)
    except CannotFuseError as error:
        return str(error)
    if not program.inputs or not program.outputs:
        return "it has no array arguments, or no array results"
    return program, result_layouts[0]


def _prepare_for(function: Callable[..., Any], args: Any) -> tuple[list[jax.Array], Any]:
    arrays, layout = _plain_arrays(args)
    shapes = tuple(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arrays)
    prepared = _prepare(function, layout, shapes, jax.enable_x64.value)
    if isinstance(prepared, str):
        return arrays, prepared
    return arrays, device_check.device_problem(prepared[0], devices.current()) or prepared


def obstacle(function: Callable[..., Any], *args: Any) -> str | None:
    """Why `function` cannot be fused for such arrays or shapes, or None if it can."""
    prepared = _prepare_for_shapes(function, args)
    return prepared if isinstance(prepared, str) else None


def checked_obstacle(
    function: Callable[..., Any], example: Callable[..., Any], *sources: Any, kind: str = ""
) -> str | None:
    """`obstacle`, after the kernel has been tried on real problems.

    `example(number, *sources)` is a pure function that gives a tuple of arguments for `function`.
    A kernel that fails is never used. On a CPU, one that passes vouches for all of its `kind`.
    """
    prepared = _prepare_for_shapes(function, jax.eval_shape(example, jnp.int32(0), *sources))
    if isinstance(prepared, str):
        return prepared
    program = prepared[0]

    def buffers(number: jax.Array, sources: Any) -> list[jax.Array]:
        return pack(_plain_arrays(example(number, *sources))[0], program.input_slots)

    def examples() -> Any:
        inputs = np.arange(device_check.EXAMPLES, dtype=np.int32), sources
        with jax.default_device(devices.host()):
            return jax.device_get(jax.jit(jax.vmap(buffers, (0, None)))(*inputs))

    return device_check.first_use_problem(program, devices.current(), examples, kind)


def _prepare_for_shapes(function: Callable[..., Any], args: Any) -> tuple[Program, _Layout] | str:
    outcomes = []
    jax.eval_shape(lambda *traced: outcomes.append(_prepare_for(function, traced)[1]), *args)
    return outcomes[0]


def break_even_lanes(card: jax.Device) -> int:
    """With fewer problems at a time than this, the CPU is done before the card."""
    if any(device_check.device_problem(probe.program(), x) for x in (card, devices.host())):
        return 0
    return probe.break_even_lanes(card)


def fuse[Function: Callable[..., Any]](
    function: Function, *, fallback: bool = False, effort: Callable[..., Any] | None = None
) -> Function:
    """Compile a pure JAX function, loops included, into one kernel.

    Write the function for one small problem and `jax.vmap` the result: each problem then runs in
    its own SIMD lane or GPU thread. It also works inside `jit`, `scan` and `shard_map`.

    A function that cannot be fused raises `CannotFuseError`. With `fallback`, it warns and runs
    under plain XLA. `effort` takes the same arguments, and says roughly how long the function
    will run on them. A GPU then puts like problems together, and starts the longest first.
    """

    @functools.wraps(function)
    def fused(*args: Any) -> Any:
        arrays, prepared = _prepare_for(function, args)
        if isinstance(prepared, str):
            report(prepared, fallback=fallback)
            return function(*args)
        program, result_layout = prepared
        return result_layout.restore(operation.call(program, arrays, effort and effort(*args)))

    return cast(Function, fused)


@functools.cache
def report(reason: str, *, fallback: bool) -> None:
    """Raise about an obstacle, or warn, once for each reason."""
    message = f"This computation cannot be fused, because {reason}."
    if not fallback:
        raise CannotFuseError(f'{message} Use the engine "xla" or "auto".')
    warnings.warn(f"{message} It runs under plain XLA, far more slowly.", FallbackWarning, 1)
