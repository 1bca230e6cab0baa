"""Interpret a jaxpr over arrays of scalar nodes."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import JaxprEqn, Literal

from ctrnn_synergies.fuse import jax_versions
from ctrnn_synergies.fuse.graph import MAX_NODES, CannotFuseError, Graph, Nodes
from ctrnn_synergies.fuse.rules import RULES, randomness
from ctrnn_synergies.fuse.rules.site import Site, scalar_type

_EXACT = "fused_exactly"
_SUPPORTED_TYPES = {"bool", "float32", "float64", "key<fry>"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def flatten(graph: Graph, closed_jaxpr: Any, operands: Sequence[Nodes]) -> list[Nodes]:
    """The nodes of a jaxpr's results, given those of its arguments."""
    jaxpr, constants = jax_versions.open_jaxpr(closed_jaxpr)
    values = dict(zip(jaxpr.invars, operands, strict=True))
    for variable, constant in zip(jaxpr.constvars, constants, strict=True):
        values[variable] = _constant(graph, constant, variable.aval)

    def read(atom: Any) -> Nodes:
        return _constant(graph, atom.val, atom.aval) if isinstance(atom, Literal) else values[atom]

    was_exact = graph.is_exact
    for equation in _needed_equations(jaxpr):
        graph.is_exact = was_exact or _is_exact(equation)
        results = _apply(graph, equation, [read(atom) for atom in equation.invars])
        graph.is_exact = was_exact
        for variable, result in zip(equation.outvars, results, strict=True):
            values[variable] = np.asarray(result, dtype=object)
    return [read(atom) for atom in jaxpr.outvars]


def exactly() -> Any:
    """A context for code in which `0 * inf` and `inf - inf` must be NaN, as they are in JAX.

    Elsewhere a kernel takes such terms to be 0, which is much of its speed on physics.
    """
    return jax.named_scope(_EXACT)


def _is_exact(equation: JaxprEqn) -> bool:
    scopes = str(equation.source_info.name_stack)
    return _EXACT in scopes and "transpose" not in scopes  # a gradient is mostly zeros


def _needed_equations(jaxpr: Any) -> list[JaxprEqn]:
    """Dead nodes would be dropped later, but making them takes time."""
    wanted, needed = set(map(id, jaxpr.outvars)), []
    for equation in reversed(jaxpr.eqns):
        if equation.effects or not wanted.isdisjoint(map(id, equation.outvars)):
            needed.append(equation)
            wanted.update(map(id, equation.invars))
    return needed[::-1]


def require_supported(aval: Any) -> None:
    if str(aval.dtype) not in _SUPPORTED_TYPES:
        raise CannotFuseError(f"it computes with {aval.dtype} numbers")
    if math.prod(aval.shape) > MAX_NODES:
        raise CannotFuseError(f"it has an array of shape {aval.shape}, too large to flatten")


def _constant(graph: Graph, value: Any, aval: Any) -> Nodes:
    require_supported(aval)
    if isinstance(aval.dtype, np.dtype):
        return graph.constants(value, aval.dtype)
    with jax.ensure_compile_time_eval():
        words = jax.random.key_data(value)
    return randomness.wrap(graph.constants(words, np.dtype(np.uint32)))


def _apply(graph: Graph, equation: JaxprEqn, operands: list[Nodes]) -> Sequence[Any]:
    name = equation.primitive.name
    if name not in RULES:
        return _apply_without_rule(graph, equation, operands)
    for variable in equation.outvars:
        require_supported(variable.aval)
    site = Site(graph, equation, functools.partial(flatten, graph))
    results = RULES[name](site, *operands, **equation.params)
    return results if isinstance(results, list | tuple) else [results]


def _apply_without_rule(graph: Graph, equation: JaxprEqn, operands: list[Nodes]) -> list[Nodes]:
    """Let JAX evaluate constant operands. Otherwise complain only if the result is ever used."""
    primitive, avals = equation.primitive, [variable.aval for variable in equation.outvars]
    if equation.effects:
        raise CannotFuseError(f"it uses `{primitive.name}`, which has side effects")
    if "callback" in primitive.name or any(n.op != "const" for x in operands for n in x.flat):
        missing = [graph.make("unsupported", (), scalar_type(a), primitive.name) for a in avals]
        return [np.full(a.shape, node, object) for a, node in zip(avals, missing, strict=True)]  # type: ignore[attr-defined]
    arrays = [
        np.array([node.detail for node in x.flat], scalar_type(atom.aval)).reshape(x.shape)
        for x, atom in zip(operands, equation.invars, strict=True)
    ]
    with jax.ensure_compile_time_eval():
        results = primitive.bind(*arrays, **equation.params)
    results = results if primitive.multiple_results else [results]
    return [_constant(graph, result, aval) for result, aval in zip(results, avals, strict=True)]
