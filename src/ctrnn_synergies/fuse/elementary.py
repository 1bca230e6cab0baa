"""Elementary functions as polynomials in the graph, so that every target computes them alike.

Coefficients are derived here for each float type from the function's own series.
"""

import functools
import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ctrnn_synergies.fuse.graph import Node, select

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360")
_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699688")

# Each tail is what remains of a function after its leading terms: coefficient n, and the domain.
_TAILS: dict[str, tuple[Callable[[int], float], tuple[float, float]]] = {
    "exp": (lambda n: 1 / math.factorial(n + 2), (-0.35, 0.35)),
    "sin": (lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 3), (0, 0.62)),
    "cos": (lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 2), (0, 0.62)),
    "atanh": (lambda n: 1 / (2 * n + 3), (0, 0.03)),
    "atan": (lambda n: (-1) ** (n + 1) / (2 * n + 3), (0, 0.172)),
}


@functools.cache
def _economised(name: str, dtype: np.dtype) -> list[float]:
    """The Taylor series, shortened by Chebyshev economisation as far as `dtype` allows."""
    coefficient, domain = _TAILS[name]
    series = np.array([coefficient(n) for n in range(24)])
    budget = float(np.finfo(dtype).eps) / 2
    while True:
        basis = Chebyshev.basis(len(series) - 1, domain).convert(kind=Polynomial).coef
        error = series[-1] / basis[-1]
        budget -= abs(error)
        if budget < 0:
            return series.tolist()
        series = (series - error * basis)[:-1]


def _tail(name: str, x: Node) -> Node:
    *lower, top = _economised(name, x.dtype)
    return functools.reduce(lambda total, c: total * x + c, reversed(lower), x.like(top))


def _bits(x: Node) -> Node:
    return x.apply("bitcast", f"i{x.dtype.itemsize}")


def _reduce(x: Node, period: Fraction, pieces: int) -> tuple[Node, Node]:
    """Split x into `count * period + remainder`. The count is an integer node."""
    digits = np.finfo(x.dtype).nmant
    # Adding this rounds to a whole number, and leaves that number in the low bits.
    rounder = x.like(1.5 * 2**digits)
    shifted = x * float(1 / period) + rounder
    count = shifted - rounder
    for piece in range(1, pieces + 1):
        # Leading pieces are short, so that their products with the count are exact.
        scale = 2 ** (piece * (digits // 2))
        part = Fraction(round(period * scale), scale) if piece < pieces else period
        x, period = x - count * float(part), period - part
    return _bits(shifted) - _bits(rounder), x


def minimum(a: Node, b: Node) -> Node:
    """The smaller value, or NaN if either is."""
    a, b = (b, a) if a.op == "const" else (a, b)
    return select((b < a) | b.is_nan(), b, a)


def maximum(a: Node, b: Node) -> Node:
    """The larger value, or NaN if either is."""
    a, b = (b, a) if a.op == "const" else (a, b)
    return select((b > a) | b.is_nan(), b, a)


def copy_sign(size: Node, source: Node) -> Node:
    return select(_bits(source) < 0, -size, size)


def _exp_parts(x: Node) -> tuple[Node, Node]:
    """A power of two and a small fraction, with exp(x) = power * (1 + fraction)."""
    info = np.finfo(x.dtype)
    # At these bounds the power's exponent field is all zeros or all ones: 0 and infinity.
    low, high = (x.like(exponent * math.log(2)) for exponent in (info.minexp - 1, info.maxexp))
    count, rest = _reduce(minimum(maximum(x, low), high), _LN2, pieces=2)
    power = ((count + (info.maxexp - 1)) << int(info.nmant)).apply("bitcast", x.dtype)
    return power, rest + rest * rest * _tail("exp", rest)


def exp(x: Node) -> Node:
    power, fraction = _exp_parts(x)
    return power * (1 + fraction)


def expm1(x: Node) -> Node:
    power, fraction = _exp_parts(x)
    return select(abs(x) < 0.34, fraction, power * (1 + fraction) - 1)


def logistic(x: Node) -> Node:
    result = 1 / (1 + exp(-x))
    if result.op == "div":  # else it was folded, and may no longer depend on x
        x.graph.logistics[result] = x
    return result


def tanh(x: Node) -> Node:
    change = expm1(-2 * abs(x))
    return copy_sign(-change / (2 + change), x)


def sinh(x: Node) -> Node:
    return 0.5 * (expm1(x) - expm1(-x))


def cosh(x: Node) -> Node:
    return 0.5 * (exp(x) + exp(-x))


def log(x: Node) -> Node:
    digits = int(np.finfo(x.dtype).nmant)
    # x = 2**count * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
    count = (_bits(x) - _bits(x.like(math.sqrt(0.5)))) >> digits
    mantissa = (_bits(x) - (count << digits)).apply("bitcast", x.dtype)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    regular = count.apply("convert", x.dtype) * math.log(2) + 2 * (
        ratio + ratio * square * _tail("atanh", square)
    )
    not_positive = select(x.equals(0), x.like(-math.inf), x.like(math.nan))
    return select(x > 0, select(x < math.inf, regular, x), not_positive)


def log1p(x: Node) -> Node:
    rounded = 1 + x
    # The quotient undoes the rounding of 1 + x.
    corrected = log(rounded) * (x / (rounded - 1))
    return select(rounded.equals(1) | x.equals(math.inf), x, corrected)


def _sine_of_turn(x: Node, extra_quarters: int) -> Node:
    quarters, rest = _reduce(x, _HALF_PI, pieces=3)
    quarters, square = quarters + extra_quarters, rest * rest
    sine = rest + rest * square * _tail("sin", square)
    cosine = 1 + square * _tail("cos", square)
    size = select((quarters & 1).equals(0), sine, cosine)
    return select((quarters & 2).equals(0), size, -size)


def sin(x: Node) -> Node:
    return _sine_of_turn(x, 0)


def cos(x: Node) -> Node:
    return _sine_of_turn(x, 1)


def atan2(y: Node, x: Node) -> Node:
    steep = abs(y) > abs(x)
    small, large = select(steep, abs(x), abs(y)), select(steep, abs(y), abs(x))
    # Past pi/8, measure from the diagonal, which keeps the series short.
    near_diagonal = small > large * math.tan(math.pi / 8)
    ratio = select(near_diagonal, small - large, small) / select(
        near_diagonal, small + large, large
    )
    both_infinite = small.equals(math.inf) & large.equals(math.inf)
    ratio = select((small + large).equals(0) | both_infinite, x.like(0), ratio)
    angle = ratio + ratio * (ratio * ratio) * _tail("atan", ratio * ratio)
    angle = select(near_diagonal | both_infinite, angle + math.pi / 4, angle)
    angle = select(steep, math.pi / 2 - angle, angle)
    return copy_sign(select(_bits(x) < 0, math.pi - angle, angle), y)


def integer_power(x: Node, exponent: int) -> Node:
    if exponent < 0:
        return 1 / integer_power(x, -exponent)
    if exponent == 0:
        return x.like(1)
    half = integer_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def power(x: Node, y: Node) -> Node:
    if y.op == "const" and float(y.detail).is_integer() and abs(y.detail) <= 64:
        return integer_power(x, int(y.detail))
    y = y.apply("convert", x.dtype)
    size = select(y.equals(0) | abs(x).equals(1), x.like(1), exp(y * log(abs(x))))
    whole, even = (z.apply("floor").equals(z) for z in (y, y * 0.5))
    undefined = (x < 0) & (x > -math.inf) & ~whole
    return select(undefined, x.like(math.nan), select((x < 0) & whole & ~even, -size, size))


def _chebyshev(name: str, x: Node) -> Node:
    """Evaluate an interpolant of one of the error functions, by Clenshaw's recurrence."""
    series = _interpolant(name, x.dtype)
    unit = minimum(x * float(2 / series.domain[1]) - 1, x.like(1))
    current = previous = x.like(0)
    for coefficient in series.coef[:0:-1]:
        current, previous = 2 * unit * current + (float(coefficient) - previous), current
    return unit * current + (float(series.coef[0]) - previous)


@functools.cache
def _interpolant(name: str, dtype: np.dtype) -> Chebyshev:
    from scipy import special  # a slow import that only these two functions need

    def erf_ratio(x: np.ndarray) -> np.ndarray:
        return special.erf(x) / x

    def inverse_ratio(depth: np.ndarray) -> np.ndarray:
        x = np.sqrt(-np.expm1(-(depth**2)))
        tail = special.erfcinv(np.exp(-(depth**2)) / (1 + x))
        return np.where(x < 0.5, special.erfinv(x), tail) / x

    epsilon = float(np.finfo(dtype).eps)
    function = erf_ratio if name == "erf" else inverse_ratio
    series = Chebyshev.interpolate(function, 80, (0, math.sqrt(-math.log(epsilon))))
    return series.trim(max(epsilon / 4, 1e-14))


def erf(x: Node) -> Node:
    size = minimum(abs(x) * _chebyshev("erf", abs(x)), x.like(1))
    return copy_sign(size, x)


def erf_inv(x: Node) -> Node:
    depth = abs(log((1 - x) * (1 + x))).apply("sqrt")
    return x * select(abs(x).equals(1), x.like(math.inf), _chebyshev("erf_inv", depth))
