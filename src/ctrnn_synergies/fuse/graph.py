"""The scalar graph that a JAX function is flattened into.

Equal expressions are one node, and every node knows the innermost loop that it varies with, so
common subexpressions and loop invariants need no pass of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ctrnn_synergies.errors import InputError

BOOL = np.dtype(bool)
MAX_NODES = 4_000_000

type Nodes = np.ndarray  # of Node objects


class CannotFuseError(InputError):
    """The function uses something that has no kernel form, or is too large for one."""


def _operator(op: str, *, swap: bool = False, compares: bool = False) -> Callable[..., Node]:
    def method(self: Node, other: Any) -> Node:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if not isinstance(other, Node):
            other = self.like(other)
        args = (other, self) if swap else (self, other)
        return self.graph.make(op, args, BOOL if compares else self.dtype)

    return method


class Node:
    """One scalar, or one block of memory. Python's operators build further nodes."""

    __slots__ = ("args", "depth", "detail", "dtype", "graph", "index", "op")

    def __init__(
        self,
        graph: Graph,
        op: str,
        args: tuple[Node, ...],
        dtype: np.dtype,
        detail: Any = None,
        depth: int = 0,
    ) -> None:
        self.graph, self.op, self.args, self.dtype, self.detail = graph, op, args, dtype, detail
        self.depth = depth  # how many of the enclosing loops the value varies with
        self.index = graph.next_index()  # arguments always have lower indices

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __and__ = _operator("and")
    __or__ = _operator("or")
    __xor__ = _operator("xor")
    __truediv__ = _operator("div")
    __rtruediv__ = _operator("div", swap=True)
    __mod__ = _operator("rem")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("shr")  # arithmetic for signed types, logical for unsigned
    __lt__ = _operator("lt", compares=True)
    __le__ = _operator("le", compares=True)
    __gt__ = _operator("lt", swap=True, compares=True)
    __ge__ = _operator("le", swap=True, compares=True)
    equals = _operator("eq", compares=True)

    def __neg__(self) -> Node:
        return self.apply("neg")

    def __invert__(self) -> Node:
        return self.apply("not")

    def __abs__(self) -> Node:
        return self.apply("abs") if self.dtype.kind == "f" else select(self < 0, -self, self)

    def __sub__(self, other: Any) -> Node:
        return self + -other

    def __rsub__(self, other: Any) -> Node:
        return -self + other

    def apply(self, op: str, dtype: DTypeLike | None = None) -> Node:
        return self.graph.make(op, (self,), self.dtype if dtype is None else np.dtype(dtype))

    def like(self, value: Any) -> Node:
        """A constant of this node's type."""
        return self.graph.constant(value, self.dtype)

    def is_value(self, value: Any) -> bool:
        return self.op == "const" and bool(self.detail == value)

    def is_nan(self) -> Node:
        return ~self.equals(self)


def select(condition: Node, if_true: Node, if_false: Node) -> Node:
    return condition.graph.make("select", (condition, if_true, if_false), if_true.dtype)


def each(function: Callable[..., Node], *arrays: Any) -> Nodes:
    """Apply a function of nodes to broadcast arrays of nodes."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


@dataclass(eq=False)
class Loop:
    """Runs for each lane where `enter` holds, then while `again` holds, at most `length` times."""

    enter: Node
    again: Node
    length: int | None
    counter: Node
    updates: dict[Node, Node] = field(default_factory=dict)  # carry -> its next value
    # Runs once, and would change nothing in lanes that do not enter. So it only saves their work.
    is_guard: bool = False


@dataclass(eq=False)
class Stream:
    """Memory that a loop fills with one row of `values` per iteration."""

    values: Sequence[Node]
    reverse: bool


class Graph:
    """Makes nodes. `rewrite` may answer a request with a simpler node."""

    def __init__(self, rewrite: Callable[[str, tuple[Node, ...], np.dtype], Node | None]) -> None:
        self._rewrite = rewrite
        self._known: dict[tuple[Any, ...], Node] = {}
        self._count = 0
        self.depth = 0
        # What rules have learnt about groups of nodes, such as which matrix they are a factor of.
        self.notes: dict[tuple[Any, ...], Any] = {}
        self.logistics: dict[Node, Node] = {}  # their arguments, for a target with a quicker way
        self.masks: dict[Node, Node] = {}  # Booleans, by the numbers that they were turned into
        self.is_exact = False  # whether infinities and NaN must survive every rewrite
        # False in lanes that are in the untaken branch of a `cond`, whose loops must not run.
        self.reached = self.constant(True, BOOL)

    def next_index(self) -> int:
        self._count += 1
        if self._count > MAX_NODES:
            raise CannotFuseError(f"it flattens to more than {MAX_NODES:,} scalars")
        return self._count

    def constant(self, value: Any, dtype: np.dtype) -> Node:
        if dtype.kind in "iu" and isinstance(value, int):
            value = np.uint64(value % 2**64)  # wrap around, as integer arithmetic does
        value = dtype.type(value)
        key = (dtype, value.tobytes())
        if key not in self._known:
            self._known[key] = Node(self, "const", (), dtype, value)
        return self._known[key]

    def constants(self, values: Any, dtype: np.dtype) -> Nodes:
        return each(lambda value: self.constant(value, dtype), np.asarray(values, dtype))

    def make(self, op: str, args: tuple[Node, ...], dtype: np.dtype, detail: Any = None) -> Node:
        if op in _COMMUTATIVE and _operand_order(args[0]) > _operand_order(args[1]):
            args = args[::-1]
        key = (op, args, dtype, detail)
        node = self._known.get(key)
        if node is None:
            node = self._rewrite(op, args, dtype)
            if node is None:
                depth = max((arg.depth for arg in args), default=0)
                node = Node(self, op, args, dtype, detail, depth)
            self._known[key] = node
        return node

    def open_loop(self, enter: Node, length: int | None) -> Loop:
        """Start a loop body. Nodes that depend on its carries or counter belong to it."""
        self.depth += 1
        counter = Node(self, "counter", (), np.dtype(np.int64), depth=self.depth)
        return Loop(enter, self.constant(True, BOOL), length, counter)

    def carry(self, loop: Loop, initial: Nodes) -> Nodes:
        return each(lambda x: Node(self, "carry", (x,), x.dtype, loop, self.depth), initial)

    def close_loop(
        self, loop: Loop, carries: Sequence[Nodes], updates: Sequence[Nodes]
    ) -> tuple[Node, list[Nodes]]:
        """Finish a loop body. Returns the loop's node and the carries' final values."""
        self.depth -= 1
        for carry, update in zip(carries, updates, strict=True):
            loop.updates.update(zip(carry.flat, update.flat, strict=True))
        node = Node(self, "loop", (), BOOL, loop, self.depth)
        finals = [each(lambda c: self.make("final", (node,), c.dtype, c), x) for x in carries]
        return node, finals


_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "eq"})


def _operand_order(node: Node) -> tuple[bool, int]:
    """Constants go last, so that rewrites look in one place."""
    return node.op == "const", node.index
