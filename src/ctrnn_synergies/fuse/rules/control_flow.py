"""Calls, branches and loops."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.extend.core import jaxprs_in_params

from ctrnn_synergies.fuse import jax_versions, memory
from ctrnn_synergies.fuse.graph import BOOL, Loop, Node, Nodes, each, select
from ctrnn_synergies.fuse.rules.elementwise import choose
from ctrnn_synergies.fuse.rules.site import Rule, Site

# A scan is unrolled, so that its constants fold, if that takes no more equations than this.
_MAX_UNROLLED_EQUATIONS = 1000


def _call(site: Site, *operands: Nodes, **params: Any) -> list[Nodes]:
    return site.call(jax_versions.called_jaxpr(params), operands)


def _high_level_call(site: Site, *operands: Nodes, **params: Any) -> list[Nodes]:
    avals = [variable.aval for variable in site.equation.invars]
    return site.call(
        jax_versions.expand_high_level(site.equation.primitive, params, avals), operands
    )


def _linear_solve(site: Site, *operands: Nodes, const_lengths: Any, jaxprs: Any) -> list[Nodes]:
    start = const_lengths.matvec + const_lengths.vecmat
    constants = operands[start : start + const_lengths.solve]
    return site.call(jaxprs.solve, [*constants, *operands[sum(const_lengths) :]])


def _cond(site: Site, index: Nodes, *operands: Nodes, branches: Any, **_: Any) -> list[Nodes]:
    graph, which = site.graph, index.item()
    if which.op == "const":
        return site.call(branches[int(which.detail)], operands)
    reached, results = graph.reached, []
    for number, branch in enumerate(branches):
        graph.reached = reached & which.equals(number)
        results.append(site.call(branch, operands))
    graph.reached = reached
    return [each(choose, which, *cases) for cases in zip(*results, strict=True)]


def _while(
    site: Site,
    *operands: Nodes,
    cond_jaxpr: Any,
    body_jaxpr: Any,
    cond_nconsts: int,
    body_nconsts: int,
) -> list[Nodes]:
    graph, first_carry = site.graph, cond_nconsts + body_nconsts

    def test(values: Sequence[Nodes]) -> Nodes:
        return site.call(cond_jaxpr, [*operands[:cond_nconsts], *values])[0]

    def any_of(flags: Nodes) -> Node:
        return functools.reduce(operator.or_, flags.flat, graph.constant(False, BOOL))

    entering = test(operands[first_carry:])
    loop = graph.open_loop(graph.reached & any_of(entering), length=None)
    carries = [graph.carry(loop, initial) for initial in operands[first_carry:]]
    updates = site.call(body_jaxpr, [*operands[cond_nconsts:first_carry], *carries])
    if entering.ndim:  # a loop under an inner vmap: the members that have finished stand still
        going = test(carries).T
        pairs = zip(updates, carries, strict=True)
        updates = [each(select, going, new.T, old.T).T for new, old in pairs]
    loop.again = any_of(test(updates))
    return graph.close_loop(loop, carries, updates)[1]


def _equation_count(jaxpr: Any) -> int:
    return sum(
        1 + sum(_equation_count(inner) for inner in jaxprs_in_params(equation.params))
        for equation in jaxpr.eqns
    )


def _may_end_early(body: Any, carries: list[Nodes]) -> bool:
    has_flag = any(x.ndim == 0 and x.item().dtype == BOOL for x in carries)
    return has_flag and any(equation.primitive.name == "cond" for equation in body.eqns)


def _idle_flag(
    site: Site, body: Any, constants: list[Nodes], carries: list[Nodes], rows: list[Nodes]
) -> int | None:
    """The place of a Boolean carry that, once false, turns every further iteration into a no-op.

    MJX writes its line search as such a scan. Finding the flag lets the loop end early.
    """
    if not _may_end_early(body, carries):
        return None
    for place, flag in enumerate(carries):
        if flag.ndim == 0 and flag.item().dtype == BOOL:
            idle = [*carries[:place], site.graph.constants(False, BOOL), *carries[place + 1 :]]
            after = site.call(body, [*constants, *idle, *rows])
            if len(after) == len(idle) and all(map(np.array_equal, after, idle)):
                return place
    return None


def _unrolled_scan(
    site: Site, body: Any, constants: list[Nodes], carries: list[Nodes], scanned: list[Nodes]
) -> list[Nodes]:
    params, count = site.equation.params, len(carries)
    stacks = [np.empty(v.aval.shape, object) for v in site.equation.outvars[count:]]  # type: ignore[attr-defined]
    for step in range(params["length"])[:: -1 if params["reverse"] else 1]:
        results = site.call(body, [*constants, *carries, *(x[step, ...] for x in scanned)])
        carries = results[:count]
        for stack, row in zip(stacks, results[count:], strict=True):
            stack[step, ...] = row
    return [*carries, *stacks]


def _scan(site: Site, *operands: Nodes, **params: Any) -> list[Nodes]:
    graph, body, length, reverse = site.graph, params["jaxpr"], params["length"], params["reverse"]
    constants, initials, scanned = jax_versions.split_scan_operands(operands, params)
    is_short = length * _equation_count(body) <= _MAX_UNROLLED_EQUATIONS
    if length <= 1 or (is_short and not _may_end_early(body, initials)):
        return _unrolled_scan(site, body, constants, initials, scanned)
    loop: Loop = graph.open_loop(graph.constant(True, BOOL), length)
    carries = [graph.carry(loop, initial) for initial in initials]
    rows = [memory.current_row(x[::-1] if reverse else x, loop) for x in scanned]
    flag, inside = _idle_flag(site, body, constants, carries, rows), list(carries)
    if flag is not None:
        inside[flag] = graph.constants(True, BOOL)
    results = site.call(body, [*constants, *inside, *rows])
    if flag is not None:
        loop.enter, loop.again = initials[flag].item(), results[flag].item()
    node, finals = graph.close_loop(loop, carries, results[: len(carries)])
    stacks = [memory.collected(node, row, reverse=reverse) for row in results[len(carries) :]]
    return [*finals, *stacks]


_CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "eval_jaxpr")

RULES: dict[str, Rule] = {
    **dict.fromkeys(_CALLS, _call),
    "call_hi_primitive": _high_level_call,
    "custom_linear_solve": _linear_solve,
    "cond": _cond,
    "while": _while,
    "scan": _scan,
}
