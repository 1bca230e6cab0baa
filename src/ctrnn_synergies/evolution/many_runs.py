"""One pure function of many independent runs as one program, sharded over every device and host."""

import functools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, PartitionSpec

from ctrnn_synergies import devices
from ctrnn_synergies.fuse.cpu import thread_count

Rows = Sequence[tuple[Any, ...]]  # each run's arguments, all of one shape
# Calls a jitted function with each row, and returns the results.
Each = Callable[[Callable[..., Any], Rows], list[Any]]


def side_by_side() -> bool:
    """A GPU needs many runs at once to be busy. A CPU does not, and takes them one by one.

    That also keeps each result equal to the single run's, bit for bit: `vmap` would change the
    rounding of sums.
    """
    return devices.current().platform != "cpu"


def one_by_one(function: Callable[..., Any], rows: Rows) -> list[Any]:
    return [function(*row) for row in rows]


class Team(NamedTuple):
    """How up to `slots` runs share the devices. That is a multiple of their number."""

    slots: int
    in_threads: bool = False  # on one CPU device, for runs that cannot keep all its cores busy

    def each(self, function: Callable[..., Any], rows: Rows) -> list[Any]:
        """For the short steps around a search's generations."""
        return self.run(function, rows)[0] if side_by_side() else one_by_one(function, rows)

    def run(
        self,
        function: Callable[..., Any],
        rows: Rows,
        *shared: Any,
        meanwhile: Callable[[], bool] = lambda: False,
    ) -> tuple[list[Any], float]:
        """`function(*row, *shared)` for each row, and the seconds that the devices took.

        While they work, this thread calls `meanwhile` for as long as that returns True.
        """
        shares = _stacked(rows, 1 if self.in_threads else self.slots)
        mesh = Mesh(devices.of_this_kind(), "runs")
        # JAX's settings belong to a thread, so only the compiled program is called in the others.
        program = sharded.lower(function, mesh, side_by_side(), shares[0], shared).compile()
        began = time.monotonic()

        def work(share: Any) -> tuple[Any, float]:
            return jax.block_until_ready(program(share, shared)), time.monotonic() - began

        with ThreadPoolExecutor(thread_count()) as pool:
            futures = [pool.submit(work, share) for share in shares]
            while not all(x.done() for x in futures) and meanwhile():
                pass
            outputs, seconds = zip(*(x.result() for x in futures), strict=True)
        results = [row for output in outputs for row in _unstacked(output)]
        return results[: len(rows)], max(seconds)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def sharded(
    function: Callable[..., Any], mesh: Mesh, vectorise: bool, stacked: Any, shared: Any
) -> Any:
    def on_device(share: Any, shared: Any) -> Any:
        def one(row: Any) -> Any:
            return jax.tree.map(_plain, function(*_with_keys(row), *shared))

        return jax.vmap(one)(share) if vectorise else jax.lax.map(one, share)

    split = PartitionSpec("runs")
    return jax.shard_map(
        on_device, mesh=mesh, in_specs=(split, PartitionSpec()), out_specs=split, check_vma=False
    )(stacked, shared)


class _Key(NamedTuple):
    """A random key as NumPy can hold it."""

    words: Any


def _is_key(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _plain(leaf: Any) -> Any:
    return _Key(jax.random.key_data(leaf)) if _is_key(leaf) else leaf


def _with_keys(tree: Any) -> Any:
    return jax.tree.map(
        lambda x: jax.random.wrap_key_data(x.words) if isinstance(x, _Key) else x,
        tree,
        is_leaf=lambda x: isinstance(x, _Key),
    )


def _stacked(rows: Rows, size: int) -> list[Any]:
    """The rows in shares of this size. Spare places repeat the first row."""
    leaves = [jax.tree.leaves(row) for row in rows]
    columns = list(zip(*leaves, *[leaves[0]] * (-len(rows) % size), strict=True))
    are_keys = [_is_key(column[0]) for column in columns]
    arrays = [
        np.array([*map(jax.random.key_data, column)] if is_key else column)
        for column, is_key in zip(columns, are_keys, strict=True)
    ]
    structure: Any = jax.tree.structure(rows[0])
    return [
        structure.unflatten(
            _Key(x[start : start + size]) if is_key else x[start : start + size]
            for x, is_key in zip(arrays, are_keys, strict=True)
        )
        for start in range(0, len(rows), size)
    ]


def _unstacked(output: Any) -> list[Any]:
    if jax.process_count() > 1:
        output = multihost_utils.process_allgather(output, tiled=True)
    arrays, structure = jax.tree.flatten(jax.device_get(output))
    rows = [jax.tree.unflatten(structure, row) for row in zip(*arrays, strict=True)]
    nodes = jax.tree.leaves(output, is_leaf=lambda x: isinstance(x, _Key))
    return [*map(_with_keys, rows)] if any(isinstance(x, _Key) for x in nodes) else rows
