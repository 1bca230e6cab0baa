"""Primitives that act on each element alone, with XLA's results for the edge cases."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from jax import lax

from ctrnn_synergies.fuse import elementary
from ctrnn_synergies.fuse.elementary import maximum, minimum
from ctrnn_synergies.fuse.graph import CannotFuseError, Node, Nodes, each, select
from ctrnn_synergies.fuse.rules.site import Rule, Site


def convert(x: Node, dtype: np.dtype) -> Node:
    if x.dtype == dtype:
        return x
    if dtype.kind == "b":
        return ~x.equals(0)
    if x.dtype.kind == "b":
        mask = select(x, x.graph.constant(1, dtype), x.graph.constant(0, dtype))
        if mask.op != "const":
            x.graph.masks[mask] = x
        return mask
    if x.dtype.kind != "f" or dtype.kind == "f":
        return x.apply("convert", dtype)
    # Floats saturate, and NaN becomes 0. LLVM leaves both undefined.
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    too_low, too_high = x < float(low), x >= float(high + 1)
    whole = select(too_low | too_high | x.is_nan(), x.like(0), x).apply("convert", dtype)
    return select(too_low, whole.like(low), select(too_high, whole.like(high), whole))


def _safe_divisor(a: Node, b: Node) -> Node:
    """The divisor, or 1 where the processor would trap."""
    traps = b.equals(0)
    if a.dtype.kind == "i":
        traps |= a.equals(int(np.iinfo(a.dtype).min)) & b.equals(-1)
    return select(traps, b.like(1), b)


def _divide(a: Node, b: Node) -> Node:
    if a.dtype.kind == "f":
        return a / b
    return select(b.equals(0), a.like(-1), a / _safe_divisor(a, b))


def _remainder(a: Node, b: Node) -> Node:
    if a.dtype.kind != "f":
        return select(b.equals(0), a, a % _safe_divisor(a, b))
    rest = abs(a) - (abs(a) / abs(b)).apply("floor") * abs(b)
    rest = select(rest < 0, rest + abs(b), rest)  # the quotient was rounded up to a whole number
    return select(abs(a) < abs(b), a, elementary.copy_sign(rest, a))


def _shift(x: Node, amount: Node, kind: str, shift: Callable[[Node, Node], Node]) -> Node:
    """Shift x read as signed ("i") or unsigned ("u"). Overlong shifts push every bit out."""
    width, read_as = 8 * x.dtype.itemsize, f"{kind}{x.dtype.itemsize}"
    fits = amount.apply("bitcast", f"u{x.dtype.itemsize}") < width
    amount = select(fits, amount, amount.like(width - 1)).apply("bitcast", read_as)
    shifted = shift(x.apply("bitcast", read_as), amount).apply("bitcast", x.dtype)
    return shifted if kind == "i" else select(fits, shifted, x.like(0))


def _round(x: Node, method: lax.RoundingMethod) -> Node:
    if method == lax.RoundingMethod.TO_NEAREST_EVEN:
        return x.apply("rint")
    below = abs(x).apply("floor")
    return elementary.copy_sign(select(abs(x) - below >= 0.5, below + 1, below), x)


def _ordered(compare: Callable[[Node, Node], Node]) -> Callable[[Node, Node], Node]:
    """A comparison in the total order of sorting, where NaN comes last."""

    def totally(a: Node, b: Node) -> Node:
        flags = (convert(x.is_nan(), np.dtype(np.int32)) for x in (a, b))
        return select(a.is_nan() | b.is_nan(), compare(*flags), compare(a, b))

    return totally


sorts_before = _ordered(operator.lt)


def _cosine_of_arcsine(x: Node) -> Node:
    return ((1 - x) * (1 + x)).apply("sqrt")


_FUNCTIONS: dict[str, Callable[..., Node]] = {
    "add": operator.add,
    "add_any": operator.add,
    "sub": operator.sub,
    "div": _divide,
    "rem": _remainder,
    "neg": operator.neg,
    "abs": abs,
    "sign": lambda x: select(x > 0, x.like(1), select(x < 0, x.like(-1), x)),
    "max": maximum,
    "min": minimum,
    "clamp": lambda low, x, high: minimum(maximum(x, low), high),
    "floor": lambda x: x.apply("floor"),
    "ceil": lambda x: -(-x).apply("floor"),
    "square": lambda x: x * x,
    "one_minus_square": lambda x: (1 - x) * (1 + x),
    "sqrt": lambda x: x.apply("sqrt"),
    "rsqrt": lambda x: 1 / x.apply("sqrt"),
    "cbrt": lambda x: elementary.copy_sign(elementary.power(abs(x), x.like(1 / 3)), x),
    "pow": elementary.power,
    "exp": elementary.exp,
    "exp2": lambda x: elementary.exp(x * math.log(2)),
    "expm1": elementary.expm1,
    "log": elementary.log,
    "log2": lambda x: elementary.log(x) / math.log(2),
    "log1p": elementary.log1p,
    "logistic": elementary.logistic,
    "tanh": elementary.tanh,
    "sinh": elementary.sinh,
    "cosh": elementary.cosh,
    "atanh": lambda x: 0.5 * (elementary.log1p(x) - elementary.log1p(-x)),
    "sin": elementary.sin,
    "cos": elementary.cos,
    "tan": lambda x: elementary.sin(x) / elementary.cos(x),
    "asin": lambda x: elementary.atan2(x, _cosine_of_arcsine(x)),
    "acos": lambda x: elementary.atan2(_cosine_of_arcsine(x), x),
    "atan": lambda x: elementary.atan2(x, x.like(1)),
    "atan2": elementary.atan2,
    "erf": elementary.erf,
    "erf_inv": elementary.erf_inv,
    "is_finite": lambda x: abs(x) < math.inf,
    "eq": Node.equals,
    "ne": lambda a, b: ~a.equals(b),
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt_to": sorts_before,
    "le_to": _ordered(operator.le),
    "not": operator.invert,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shift_left": lambda x, n: _shift(x, n, "u", operator.lshift),
    "shift_right_logical": lambda x, n: _shift(x, n, "u", operator.rshift),
    "shift_right_arithmetic": lambda x, n: _shift(x, n, "i", operator.rshift),
}


def choose(index: Node, *cases: Node) -> Node:
    if index.dtype.kind == "b":
        return select(index, cases[-1], cases[0])
    chosen = cases[0]
    for number, case in enumerate(cases[1:], 1):
        chosen = select(index >= number, case, chosen)
    return chosen


def _multiply(site: Site, a: Nodes, b: Nodes, **_: Any) -> Nodes:
    dtype = site.dtype

    def product(x: Node, y: Node) -> Node:
        for mask, other in ((x, y), (y, x)):
            if mask in x.graph.masks:  # as in XLA, where False times infinity is 0
                return select(x.graph.masks[mask], other, other.like(0))
        return x * y

    return each(lambda x, y: product(convert(x, dtype), convert(y, dtype)), a, b)


def _bitcast(site: Site, x: Nodes, **_: Any) -> Nodes:
    if x.shape != site.shape:
        raise CannotFuseError("it bitcasts between types of different sizes")
    return each(lambda node: node.apply("bitcast", site.dtype), x)


def _on_each(function: Callable[..., Node]) -> Rule:
    return lambda site, *operands, **_: each(function, *operands)


RULES: dict[str, Rule] = {
    **{name: _on_each(function) for name, function in _FUNCTIONS.items()},
    "mul": _multiply,
    "select_n": _on_each(choose),
    "bitcast_convert_type": _bitcast,
    "convert_element_type": lambda site, x, **_: each(lambda n: convert(n, site.dtype), x),
    "integer_pow": lambda site, x, y: each(lambda n: elementary.integer_power(n, y), x),
    "round": lambda site, x, rounding_method: each(lambda n: _round(n, rounding_method), x),
}
