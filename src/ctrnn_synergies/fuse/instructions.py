"""Spell one node as LLVM IR, for a scalar or for a vector of lanes."""

import math
import struct

import numpy as np

from ctrnn_synergies.fuse.graph import Node

# By the kind of the operands: float, signed, unsigned. `contract` allows fused multiply-adds.
_BINARY = {
    "add": ("fadd contract nsz", "add", "add"),
    "mul": ("fmul contract", "mul", "mul"),
    "div": ("fdiv", "sdiv", "udiv"),
    "rem": ("", "srem", "urem"),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "shl": ("", "shl", "shl"),
    "shr": ("", "ashr", "lshr"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
}
_KIND_COLUMN = {"f": 0, "i": 1, "u": 2, "b": 2}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "rint": "rint"}


def _scalar_type(dtype: np.dtype) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


def _conversion(source: np.dtype, target: np.dtype) -> str:
    if source.kind == "f" and target.kind == "f":
        return "fpext" if target.itemsize > source.itemsize else "fptrunc"
    if source.kind == "f":
        return "fptosi" if target.kind == "i" else "fptoui"
    if target.kind == "f":
        return "sitofp" if source.kind == "i" else "uitofp"
    if target.itemsize > source.itemsize:
        return "sext" if source.kind == "i" else "zext"
    return "trunc" if target.itemsize < source.itemsize else "bitcast"


class Spelling:
    """Names, types and instructions for values that hold `width` lanes each."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.declarations: set[str] = set()

    def type(self, dtype: np.dtype) -> str:
        return _scalar_type(dtype) if self.width == 1 else f"<{self.width} x {_scalar_type(dtype)}>"

    def literal(self, value: np.generic) -> str:
        if value.dtype.kind == "f":
            text = "0x" + struct.pack(">d", value).hex()  # LLVM spells floats as doubles
        else:
            text = str(value).lower()
        return text if self.width == 1 else f"splat ({_scalar_type(value.dtype)} {text})"

    def value(self, node: Node) -> str:
        return self.literal(node.detail) if node.op == "const" else f"%v{node.index}"

    def typed(self, node: Node) -> str:
        return f"{self.type(node.dtype)} {self.value(node)}"

    def intrinsic(self, name: str, dtype: np.dtype) -> str:
        """The type and name of one of LLVM's functions of one float, which this declares."""
        kind, lanes = self.type(dtype), "" if self.width == 1 else f"v{self.width}"
        function = f"{kind} @llvm.{name}.{lanes}f{8 * dtype.itemsize}"
        self.declarations.add(f"declare {function}({kind})")
        return function

    def definition(self, node: Node) -> str:
        return f"{self.value(node)} = {self.instruction(node)}"

    def instruction(self, node: Node) -> str:
        """The right-hand side that computes an arithmetic node."""
        op, first, result = node.op, node.args[0], self.type(node.dtype)
        if op in _BINARY:
            name = _BINARY[op][_KIND_COLUMN[first.dtype.kind]]
            return f"{name} {self.typed(first)}, {self.value(node.args[1])}"
        if op == "select":
            return "select " + ", ".join(map(self.typed, node.args))
        if op == "neg" and node.dtype.kind == "f":
            return f"fneg {self.typed(first)}"
        if op == "neg":
            return f"sub {result} zeroinitializer, {self.value(first)}"
        if op == "not":
            return f"xor {self.typed(first)}, {self.literal(~node.dtype.type(0))}"
        if op in _INTRINSICS:
            return f"call {self.intrinsic(_INTRINSICS[op], node.dtype)}({self.typed(first)})"
        name = "bitcast" if op == "bitcast" else _conversion(first.dtype, node.dtype)
        return f"{name} {self.typed(first)} to {result}"


class GpuSpelling(Spelling):
    """One lane, with the card's own float32 division, root and exponential.

    They are right to the last two bits, and take one or two instructions in place of dozens.
    """

    def __init__(self) -> None:
        super().__init__(width=1)

    def definition(self, node: Node) -> str:
        name = self.value(node)
        if node.dtype != np.float32 or node.op not in ("div", "sqrt"):
            return super().definition(node)
        if (x := node.graph.logistics.get(node)) is None:
            verb, operands = self.instruction(node).split(" ", 1)
            return f"{name} = {verb} afn {operands}"
        to_base_two = self.literal(np.float32(-1 / math.log(2)))
        return f"""{name}.power = fmul {self.typed(x)}, {to_base_two}
{name}.exp = call afn {self.intrinsic("exp2", x.dtype)}(float {name}.power)
{name}.sum = fadd float {name}.exp, 1.0
{name} = fdiv afn float 1.0, {name}.sum"""
