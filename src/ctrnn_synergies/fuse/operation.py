"""The JAX primitive that runs a program. `vmap` adds lanes, and each platform gets its kernel."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.interpreters import batching, mlir

from ctrnn_synergies.fuse import cpu, cuda, jax_versions, memory
from ctrnn_synergies.fuse.program import Program, pack, unpack

# Takes and returns buffers of shape [lane, cell].
Runner = Callable[[Program, Sequence[jax.Array]], list[jax.Array]]

_fused_p = Primitive("fused")
_fused_p.multiple_results = True


def call(program: Program, arrays: Sequence[jax.Array], effort: Any = None) -> list[jax.Array]:
    """Run the program on one lane's arrays."""
    efforts = [] if effort is None else [jnp.reshape(effort, 1)]
    operands = [x[None] for x in (*pack(arrays, program.input_slots), *efforts)]
    results = _fused_p.bind(*jax_versions.vary_together(operands), program=program)
    return unpack([x[0] for x in results], program.output_slots)


def run_kernel(program: Program, buffers: Sequence[jax.Array]) -> list[jax.Array]:
    return _fused_p.bind(*buffers, program=program)


def run_with_xla(program: Program, buffers: Sequence[jax.Array]) -> list[jax.Array]:
    """What a kernel must reproduce."""

    def one_lane(*lane_buffers: jax.Array) -> list[jax.Array]:
        results = jaxpr_as_fun(program.jaxpr)(*unpack(lane_buffers, program.input_slots))
        return pack(results, program.output_slots)

    return jax.vmap(one_lane)(*buffers)


@_fused_p.def_abstract_eval
def _result_types(*buffers: Any, program: Program) -> list[Any]:
    first = buffers[0]
    return [
        first.update(shape=(first.shape[0], memory.size(block)), dtype=block.dtype, weak_type=False)
        for block in program.outputs
    ]


@_fused_p.def_impl
@functools.partial(jax.jit, static_argnames="program")
def _run_eagerly(*buffers: jax.Array, program: Program) -> list[jax.Array]:
    with jax.disable_jit(False):
        return _fused_p.bind(*buffers, program=program)


def _add_lanes(
    buffers: Sequence[jax.Array], axes: Sequence[int | None], *, program: Program
) -> tuple[list[jax.Array], list[int]]:
    size = next(x.shape[axis] for x, axis in zip(buffers, axes, strict=True) if axis is not None)
    stacked = [
        jnp.broadcast_to(x, (size, *x.shape)) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(buffers, axes, strict=True)
    ]
    lanes = stacked[0].shape[1]
    merged = (x.reshape(size * lanes, x.shape[2]) for x in stacked)
    results = _fused_p.bind(*merged, program=program)
    return [x.reshape(size, lanes, x.shape[1]) for x in results], [0] * len(results)


def _on_cpu(*operands: jax.Array, program: Program) -> list[jax.Array]:
    return cpu.run(program, operands[: len(program.inputs)])


def _on_cuda(*operands: jax.Array, program: Program) -> list[jax.Array]:
    """A warp runs as long as its longest lane, and the whole card waits for the last warp."""
    buffers = operands[: len(program.inputs)]
    if len(operands) == len(buffers) or len(buffers[0]) <= cuda.LANES_THAT_START_AT_ONCE:
        return cuda.run(program, buffers)
    order = jnp.argsort(operands[-1][:, 0], descending=True)
    places = jnp.argsort(order)
    return [x[places] for x in cuda.run(program, [x[order] for x in buffers])]


batching.primitive_batchers[_fused_p] = _add_lanes
mlir.register_lowering(_fused_p, mlir.lower_fun(_on_cpu), platform="cpu")
mlir.register_lowering(_fused_p, mlir.lower_fun(_on_cuda), platform="cuda")
