"""Identities applied as each node is made.

They are what makes a planar arm's zero coordinates and a sparse network's missing weights vanish.
`x * 0` and `x - x` become 0 even if x is not finite, unless the graph `is_exact`, and zero may
change sign. All others are exact, except that division by a constant becomes a multiplication,
as it does in XLA.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ctrnn_synergies.fuse.graph import Node, select

_MAX_CHOICES = 8


def _divide(a: Any, b: Any) -> Any:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


_EVALUATE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "mul": np.multiply,
    "div": _divide,
    "rem": np.fmod,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "rint": np.rint,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "not": np.invert,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "convert": lambda value: value,
}


def rewrite(op: str, args: tuple[Node, ...], dtype: np.dtype) -> Node | None:
    """A simpler node with the value of `op(*args)`, if there is one."""
    if op in ("convert", "bitcast") and args[0].dtype == dtype:
        return args[0]
    if op == "bitcast" and args[0].op == "const":
        return args[0].graph.constant(args[0].detail.view(dtype), dtype)
    if op in _EVALUATE:
        if all(arg.op == "const" for arg in args):
            return args[0].graph.constant(_EVALUATE[op](*(arg.detail for arg in args)), dtype)
        if (distributed := _distribute_over_choices(op, args, dtype)) is not None:
            return distributed
    return _IDENTITIES[op](*args) if op in _IDENTITIES else None


def _is_choice(node: Node, limit: int = _MAX_CHOICES) -> bool:
    """Whether the node is a constant, or a short chain of selects between constants."""
    if node.op != "select" or limit == 0:
        return node.op == "const"
    _, a, b = node.args
    return (a.op == "const" and _is_choice(b, limit - 1)) or (
        b.op == "const" and _is_choice(a, limit - 1)
    )


def _distribute_over_choices(op: str, args: tuple[Node, ...], dtype: np.dtype) -> Node | None:
    """Fold through `select(p, 1, 2) + 3`, so that masks and argmin's indices stay conditions."""
    varying = [arg for arg in args if arg.op != "const"]
    if len(varying) != 1 or not _is_choice(varying[0]):
        return None
    choice = varying[0]
    condition, *branches = choice.args
    a, b = (
        choice.graph.make(op, tuple(branch if arg is choice else arg for arg in args), dtype)
        for branch in branches
    )
    return select(condition, a, b)


def _are_opposite(a: Node, b: Node, op: str) -> bool:
    return (a.op == op and a.args[0] is b) or (b.op == op and b.args[0] is a)


def _may_drop(node: Node) -> bool:
    """Whether the node can be taken to be finite."""
    return not node.graph.is_exact or node.dtype.kind != "f"


def _add(a: Node, b: Node) -> Node | None:
    if b.is_value(0):
        return a
    return a.like(0) if _are_opposite(a, b, "neg") and _may_drop(a) else None


def _mul(a: Node, b: Node) -> Node | None:
    if b.is_value(0):
        return b if _may_drop(a) else None
    if b.is_value(1):
        return a
    if b.is_value(0.5) and a.op == "add" and a.args[0] is a.args[1]:  # symmetrising a matrix
        return a.args[0]
    # Signs move outwards, where they cancel or merge into a subtraction.
    if b.op == "const" and b.dtype.kind == "f" and b.detail < 0:
        return -(a * -b)
    for factor, other in ((a, b), (b, a)):
        if factor.op == "neg":
            return -(factor.args[0] * other)
        is_switch = factor.op == "select" and _may_drop(other)
        if is_switch and all(x.is_value(0) or x.is_value(1) for x in factor.args[1:]):
            condition, if_true, if_false = factor.args
            return select(condition, if_true * other, if_false * other)
    return None


def _div(a: Node, b: Node) -> Node | None:
    if a.dtype.kind != "f":
        return a if b.is_value(1) else None
    if b.op == "const" and (b.detail == 0 or 1e-30 < abs(b.detail) < 1e30):
        return a * (1 / b)
    if a.is_value(0) and _may_drop(b):
        return a
    return -(a.args[0] / b) if a.op == "neg" else None


def _select(condition: Node, a: Node, b: Node) -> Node | None:
    if condition.op == "const":
        return a if condition.detail else b
    if a is b:
        return a
    if condition.op == "not":
        return select(condition.args[0], b, a)
    if a.op == "select" and a.args[0] is condition:
        return select(condition, a.args[1], b)
    if b.op == "select" and b.args[0] is condition:
        return select(condition, a, b.args[2])
    if a.dtype.kind == "b" and a.op == "const":
        return condition | b if a.detail else ~condition & b
    if a.dtype.kind == "b" and b.op == "const":
        return ~condition | a if b.detail else condition & a
    return None


def _and(a: Node, b: Node) -> Node | None:
    if a is b or b is ~b.like(0):
        return a
    return a.like(0) if b.is_value(0) or _are_opposite(a, b, "not") else None


def _or(a: Node, b: Node) -> Node | None:
    if a is b or b.is_value(0):
        return a
    return ~a.like(0) if b is ~b.like(0) or _are_opposite(a, b, "not") else None


def _less(a: Node, b: Node) -> Node | None:
    never = a is b or b.is_value(-np.inf) or a.is_value(np.inf)
    return a.graph.constant(False, np.dtype(bool)) if never else None


def _equal(a: Node, b: Node) -> Node | None:
    if a.dtype.kind == "b":
        return ~(a ^ b)
    return a.graph.constant(True, np.dtype(bool)) if a is b and a.dtype.kind != "f" else None


def _xor(a: Node, b: Node) -> Node | None:
    if b.is_value(0):
        return a
    return ~a if b is ~b.like(0) else None


_IDENTITIES: dict[str, Callable[..., Node | None]] = {
    "add": _add,
    "mul": _mul,
    "div": _div,
    "select": _select,
    "and": _and,
    "or": _or,
    "xor": _xor,
    "lt": _less,
    "eq": _equal,
    "neg": lambda a: a.args[0] if a.op == "neg" else None,
    "not": lambda a: a.args[0] if a.op == "not" else None,
    "abs": lambda a: abs(a.args[0]) if a.op in ("neg", "abs") else None,
}
