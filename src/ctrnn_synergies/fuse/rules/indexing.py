"""Gathers, scatters and dynamic slices. A varying index becomes a chain of selects."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from jax import lax

from ctrnn_synergies.fuse.elementary import maximum, minimum
from ctrnn_synergies.fuse.graph import BOOL, Graph, Node, Nodes, each, select
from ctrnn_synergies.fuse.rules.site import Rule, Site

Start = Node | int
Combine = Callable[[Node, Node], Node]


def _positions(start: Start, last: int, clamp: bool) -> list[tuple[Node | None, int]]:
    """Each place from 0 to `last` where a window may start, and the condition for it, if any."""
    if isinstance(start, Node) and start.op != "const":
        if clamp:
            start = minimum(maximum(start, start.like(0)), start.like(last))
        return [(start.equals(place), place) for place in range(last + 1)]
    place = int(start.detail) if isinstance(start, Node) else start
    place = min(max(place, 0), last) if clamp else place
    return [(None, place)] if 0 <= place <= last else []


def _windows(
    graph: Graph, shape: Sequence[int], starts: Sequence[Start], sizes: Sequence[int], clamp: bool
) -> Iterator[tuple[Node, tuple[Any, ...]]]:
    """Each window that the starts may pick: the condition for it, and its NumPy index."""
    axes = [_positions(s, n - size, clamp) for s, n, size in zip(starts, shape, sizes, strict=True)]
    always = graph.constant(True, BOOL)
    for corner in itertools.product(*axes):
        conditions = (condition for condition, _ in corner if condition is not None)
        index = (slice(at, at + size) for (_, at), size in zip(corner, sizes, strict=True))
        yield functools.reduce(operator.and_, conditions, always), (*index, ...)


def _read(
    graph: Graph, x: Nodes, starts: Sequence[Start], sizes: Sequence[int], fill: Node | None
) -> Nodes:
    """A window of x. Out of bounds it holds `fill`, or with no fill it is moved inside."""
    window = None if fill is None else np.full(sizes, fill, object)
    for condition, index in _windows(graph, x.shape, starts, sizes, clamp=fill is None):
        window = x[index] if window is None else each(select, condition, x[index], window)
    assert window is not None
    return window


def _write(
    graph: Graph, x: Nodes, starts: Sequence[Start], update: Nodes, combine: Combine, clamp: bool
) -> None:
    for condition, index in _windows(graph, x.shape, starts, update.shape, clamp):
        combined = update if combine is _replace else each(combine, x[index], update)
        always = condition.is_value(True)
        x[index] = combined if always else each(select, condition, combined, x[index])


def _starts(
    rank: int,
    indices: Nodes,
    batch: tuple[int, ...],
    indexed_axes: Sequence[int],
    batching: tuple[Sequence[int], Sequence[int]],
) -> list[Start]:
    starts: list[Start] = [0] * rank
    for axis, start in zip(indexed_axes, indices[batch], strict=True):
        starts[axis] = start
    for axis, batch_axis in zip(*batching, strict=True):
        starts[axis] = batch[batch_axis]
    return starts


def _gather(
    site: Site,
    x: Nodes,
    indices: Nodes,
    *,
    dimension_numbers: lax.GatherDimensionNumbers,
    slice_sizes: Sequence[int],
    mode: lax.GatherScatterMode,
    fill_value: Any,
    **_: Any,
) -> Nodes:
    numbers = dimension_numbers
    fills = mode == lax.GatherScatterMode.FILL_OR_DROP
    fill = site.graph.constant(fill_value, site.dtype) if fills else None
    batching = numbers.operand_batching_dims, numbers.start_indices_batching_dims
    result = np.empty(site.shape, object)
    by_batch = np.moveaxis(result, numbers.offset_dims, range(-len(numbers.offset_dims), 0))
    for batch in np.ndindex(indices.shape[:-1]):
        starts = _starts(x.ndim, indices, batch, numbers.start_index_map, batching)
        window = _read(site.graph, x, starts, slice_sizes, fill)
        by_batch[(*batch, ...)] = window.reshape(by_batch.shape[len(batch) :])
    return result


def _scatter(
    combine: Combine,
    site: Site,
    x: Nodes,
    indices: Nodes,
    updates: Nodes,
    *,
    dimension_numbers: lax.ScatterDimensionNumbers,
    mode: lax.GatherScatterMode,
    **params: Any,
) -> Nodes:
    numbers = dimension_numbers
    if combine is _replace and params["update_jaxpr"] is not None:
        combine = functools.partial(_apply_jaxpr, site, params["update_jaxpr"])
    batching = numbers.operand_batching_dims, numbers.scatter_indices_batching_dims
    window_axes = numbers.update_window_dims
    by_batch = np.moveaxis(updates, window_axes, range(-len(window_axes), 0))
    unit_axes = (*numbers.inserted_window_dims, *numbers.operand_batching_dims)
    by_batch = np.expand_dims(by_batch, [indices.ndim - 1 + axis for axis in unit_axes])
    result = x.copy()
    for batch in np.ndindex(indices.shape[:-1]):
        starts = _starts(x.ndim, indices, batch, numbers.scatter_dims_to_operand_dims, batching)
        update = by_batch[(*batch, ...)]
        _write(site.graph, result, starts, update, combine, mode == lax.GatherScatterMode.CLIP)
    return result


def _replace(old: Node, new: Node) -> Node:
    return new


def _apply_jaxpr(site: Site, jaxpr: Any, old: Node, new: Node) -> Node:
    return site.call(jaxpr, [np.array(old, object), np.array(new, object)])[0].item()


def _dynamic_slice(site: Site, x: Nodes, *starts: Nodes, slice_sizes: Sequence[int]) -> Nodes:
    return _read(site.graph, x, [start.item() for start in starts], slice_sizes, fill=None)


def _dynamic_update_slice(site: Site, x: Nodes, update: Nodes, *starts: Nodes) -> Nodes:
    result = x.copy()
    _write(site.graph, result, [start.item() for start in starts], update, _replace, clamp=True)
    return result


RULES: dict[str, Rule] = {
    "gather": _gather,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "scatter": functools.partial(_scatter, _replace),
    "scatter-add": functools.partial(_scatter, operator.add),
    "scatter-sub": functools.partial(_scatter, operator.sub),
    "scatter-mul": functools.partial(_scatter, operator.mul),
    "scatter-min": functools.partial(_scatter, minimum),
    "scatter-max": functools.partial(_scatter, maximum),
}
