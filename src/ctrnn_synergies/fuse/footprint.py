"""How much of a GPU's memory a computation will take, without compiling it."""

from collections.abc import Iterator
from typing import Any

import jax

from ctrnn_synergies.fuse import cuda
from ctrnn_synergies.fuse.jax_versions import open_jaxpr
from ctrnn_synergies.fuse.program import Program

_COPIES = 4  # of the largest operation's arrays: as they come, sorted, tiled, and what waits by


def peak_bytes(jaxpr: Any) -> int:
    """An estimate from its largest operation, and the largest scratch memory of its kernels."""
    arrays = scratch = 0
    for equation in equations(jaxpr):
        avals = [x.aval for x in (*equation.invars, *equation.outvars) if hasattr(x.aval, "size")]
        arrays = max(arrays, sum(x.size * x.dtype.itemsize for x in avals))
        if isinstance(program := equation.params.get("program"), Program):
            lanes = avals[0].shape[0]
            scratch = max(scratch, lanes * cuda.lane_function(program).scratch_bytes)
    return _COPIES * arrays + scratch


def equations(jaxpr: Any) -> Iterator[Any]:
    """With those in loops, branches and calls."""
    for equation in open_jaxpr(jaxpr)[0].eqns:
        yield equation
        for value in jax.tree.leaves(equation.params):
            if hasattr(value, "eqns"):
                yield from equations(value)
