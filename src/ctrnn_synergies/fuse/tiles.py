"""Move lanes to and from the [tile, cell, lane] layout that kernels use."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from ctrnn_synergies.fuse.emit import LaneFunction

# Given the result shapes (scratch memory last) and the tiled inputs, runs a kernel.
Launch = Callable[[list[jax.ShapeDtypeStruct], list[jax.Array]], Sequence[jax.Array]]


def run_tiled(
    function: LaneFunction, launch: Launch, max_workers: int | None, buffers: Sequence[jax.Array]
) -> list[jax.Array]:
    """Run a kernel on buffers of shape [lane, cell]. Each worker gets scratch memory for a tile."""
    lanes, width = len(buffers[0]), function.tile_lanes
    tiles = -(-lanes // width)
    output_types = function.buffer_types[len(buffers) :]
    if lanes == 0:
        return [jnp.zeros((0, cells), dtype) for dtype, cells in output_types]
    # Spare lanes repeat the last one, so they end their loops when it does.
    padded = (jnp.pad(x, ((0, tiles * width - lanes), (0, 0)), mode="edge") for x in buffers)
    inputs = [x.reshape(tiles, width, -1).swapaxes(1, 2) for x in padded]
    shapes = [jax.ShapeDtypeStruct((tiles, cells, width), dtype) for dtype, cells in output_types]
    workers = min(tiles, max_workers or tiles)
    scratch = jax.ShapeDtypeStruct((workers, max(function.scratch_bytes, 1), width), np.uint8)
    *outputs, _ = launch([*shapes, scratch], inputs)
    return [x.swapaxes(1, 2).reshape(tiles * width, -1)[:lanes] for x in outputs]


def run_in_waves(
    function: LaneFunction, launch: Launch, buffers: Sequence[jax.Array], scratch_limit: int
) -> list[jax.Array]:
    """Give every tile a worker, but only as many at once as have scratch within the limit."""
    lanes, tile_bytes = len(buffers[0]), max(function.scratch_bytes, 1) * function.tile_lanes
    waves = -(-lanes // (max(1, scratch_limit // tile_bytes) * function.tile_lanes))
    if waves <= 1:
        return run_tiled(function, launch, None, buffers)
    padded = (jnp.pad(x, ((0, -lanes % waves), (0, 0)), mode="edge") for x in buffers)
    outputs = jax.lax.map(
        lambda wave: run_tiled(function, launch, None, wave),
        [x.reshape(waves, -1, x.shape[1]) for x in padded],
    )
    return [x.reshape(-1, x.shape[2])[:lanes] for x in outputs]
