"""Primitives that combine or order the elements along an axis."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ctrnn_synergies.fuse.elementary import maximum, minimum
from ctrnn_synergies.fuse.graph import BOOL, Node, Nodes, each, select
from ctrnn_synergies.fuse.rules.elementwise import sorts_before
from ctrnn_synergies.fuse.rules.site import Rule, Site

Combine = Callable[[Node, Node], Node]


def _reduce(
    combine: Combine, if_empty: int, site: Site, x: Nodes, *, axes: Sequence[int], **_: Any
) -> Nodes:
    count = math.prod(x.shape[axis] for axis in axes)
    if count == 0:
        return site.filled(if_empty)
    layers = np.moveaxis(x, axes, range(len(axes))).reshape(count, *site.shape)
    return functools.reduce(functools.partial(each, combine), layers)


def _accumulate(combine: Combine, site: Site, x: Nodes, *, axis: int, reverse: bool) -> Nodes:
    flipped = (axis,) if reverse else ()
    return np.flip(np.frompyfunc(combine, 2, 1).accumulate(np.flip(x, flipped), axis), flipped)


def _arg_best(beats: Combine, site: Site, x: Nodes, *, axes: Sequence[int], **_: Any) -> Nodes:
    layers = np.moveaxis(x, axes[0], 0)
    best, where = layers[0], site.filled(0)
    for number, layer in enumerate(layers[1:], 1):
        # The first NaN wins, as in NumPy.
        wins = each(lambda new, old: beats(new, old) | (new.is_nan() & ~old.is_nan()), layer, best)
        best = each(select, wins, layer, best)
        where = each(select, wins, site.filled(number), where)
    return where


def _sorted_rows(rows: list[list[Node]], precedes: Callable[..., Node]) -> list[list[Node]]:
    """Odd-even transposition sort: stable, and its comparisons do not depend on the data."""
    for sweep in range(len(rows)):
        for at in range(sweep % 2, len(rows) - 1, 2):
            pairs = list(zip(rows[at], rows[at + 1], strict=True))
            swap = precedes(rows[at + 1], rows[at])
            rows[at] = [select(swap, b, a) for a, b in pairs]
            rows[at + 1] = [select(swap, a, b) for a, b in pairs]
    return rows


def _sort_along(operands: Sequence[Nodes], axis: int, precedes: Callable[..., Node]) -> list[Nodes]:
    rows = np.stack([np.moveaxis(x, axis, -1) for x in operands], -1)
    for index in np.ndindex(rows.shape[:-2]) if rows.size else ():
        rows[index] = _sorted_rows(rows[index].tolist(), precedes)
    return [np.moveaxis(x, -1, axis) for x in np.moveaxis(rows, -1, 0)]


def _sort(site: Site, *operands: Nodes, dimension: int, num_keys: int, **_: Any) -> list[Nodes]:
    def precedes(a: Sequence[Node], b: Sequence[Node]) -> Node:
        earlier = site.graph.constant(False, BOOL)
        for key in reversed(range(num_keys)):
            earlier = sorts_before(a[key], b[key]) | (~sorts_before(b[key], a[key]) & earlier)
        return earlier

    return _sort_along(operands, dimension, precedes)


def _top_k(site: Site, x: Nodes, *, k: int, axis: int = -1, **_: Any) -> list[Nodes]:
    places = site.graph.constants(np.indices(x.shape)[axis], np.dtype(np.int32))
    ranked = _sort_along([x, places], axis, lambda a, b: sorts_before(b[0], a[0]))
    return [array.take(range(k), axis) for array in ranked]


RULES: dict[str, Rule] = {
    "reduce_sum": functools.partial(_reduce, operator.add, 0),
    "reduce_prod": functools.partial(_reduce, operator.mul, 1),
    "reduce_max": functools.partial(_reduce, maximum, 0),  # JAX refuses an empty max or min
    "reduce_min": functools.partial(_reduce, minimum, 0),
    "reduce_and": functools.partial(_reduce, operator.and_, -1),
    "reduce_or": functools.partial(_reduce, operator.or_, 0),
    "reduce_xor": functools.partial(_reduce, operator.xor, 0),
    "cumsum": functools.partial(_accumulate, operator.add),
    "cumprod": functools.partial(_accumulate, operator.mul),
    "cummax": functools.partial(_accumulate, maximum),
    "cummin": functools.partial(_accumulate, minimum),
    "argmax": functools.partial(_arg_best, operator.gt),
    "argmin": functools.partial(_arg_best, operator.lt),
    "sort": _sort,
    "top_k": _top_k,
}
