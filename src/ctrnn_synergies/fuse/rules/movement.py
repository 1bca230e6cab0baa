"""Primitives that only rearrange or create elements. They cost nothing in the kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ctrnn_synergies.fuse.graph import Nodes
from ctrnn_synergies.fuse.rules.site import Rule, Site


def _broadcast(site: Site, x: Nodes, *, broadcast_dimensions: Sequence[int], **_: Any) -> Nodes:
    shape = [1] * len(site.shape)
    for length, axis in zip(x.shape, broadcast_dimensions, strict=True):
        shape[axis] = length
    return np.broadcast_to(x.transpose(np.argsort(broadcast_dimensions)).reshape(shape), site.shape)


def _slice(
    site: Site,
    x: Nodes,
    *,
    start_indices: Sequence[int],
    limit_indices: Sequence[int],
    strides: Sequence[int] | None,
) -> Nodes:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


def _reshape(site: Site, x: Nodes, *, dimensions: Sequence[int] | None = None, **_: Any) -> Nodes:
    return (x if dimensions is None else x.transpose(dimensions)).reshape(site.shape)


def _pad(site: Site, x: Nodes, fill: Nodes, *, padding_config: Sequence[Sequence[int]]) -> Nodes:
    targets = []
    for axis, (low, _, interior) in enumerate(padding_config):
        target = low + (interior + 1) * np.arange(x.shape[axis])
        inside = (target >= 0) & (target < site.shape[axis])  # negative padding crops
        x = x.compress(inside, axis)
        targets.append(target[inside])
    padded = np.full(site.shape, fill.item(), object)
    padded[(*np.ix_(*targets), ...)] = x
    return padded


def _iota(site: Site, *, dimension: int, **_: Any) -> Nodes:
    return site.graph.constants(np.indices(site.shape)[dimension], site.dtype)


def _same(site: Site, x: Nodes, **_: Any) -> Nodes:
    return x


RULES: dict[str, Rule] = {
    "broadcast_in_dim": _broadcast,
    "slice": _slice,
    "reshape": _reshape,
    "squeeze": lambda site, x, **_: x.reshape(site.shape),
    "transpose": lambda site, x, permutation: x.transpose(permutation),
    "rev": lambda site, x, dimensions: np.flip(x, dimensions),
    "concatenate": lambda site, *parts, dimension: np.concatenate(parts, dimension),
    "stack": lambda site, *parts, axis: np.stack(parts, axis),
    "unstack": lambda site, x, axis: list(np.moveaxis(x, axis, 0)),
    "split": lambda site, x, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "tile": lambda site, x, reps: np.tile(x, reps),
    "pad": _pad,
    "iota": _iota,
    "empty": lambda site, **_: site.filled(0),
    "copy": _same,
    "stop_gradient": _same,
    "name": _same,
    "pvary": _same,
    "reshard": _same,  # a gradient under `shard_map` has these, and a lane is on one device
    "optimization_barrier": lambda site, *operands: operands,
    "device_put": lambda site, *operands, **_: operands,
}
