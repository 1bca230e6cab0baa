"""Generations of many independent runs as one program, sharded over every device and host."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import PRNGKeyArray

from ctrnn_synergies.evolution import generation
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.evolution.generation import Info, State, with_keys_as_in, with_plain_keys
from ctrnn_synergies.fuse.cpu import thread_count

Run = tuple[PRNGKeyArray, State, Experiment]


def side_by_side() -> bool:
    """A GPU needs many runs at once to be busy. A CPU does not, and takes them one by one.

    That also keeps each result equal to the single run's, bit for bit: `vmap` would change the
    rounding of sums.
    """
    return jax.default_backend() != "cpu"


def run(runs: Sequence[Run], count: int, slots: int) -> list[tuple[State, Info]]:
    """`generation.run` for runs of one shape that stand at the same generation.

    The program is compiled for `slots` runs, a multiple of the number of devices.
    """
    results = _run_sharded(_stacked(runs, count, slots), side_by_side())
    return _unstacked(multihost_utils.process_allgather(results, tiled=True), runs, count)


def run_in_threads(runs: Sequence[Run], count: int) -> list[tuple[State, Info]]:
    """The same on one CPU device, for runs that cannot keep all its cores busy."""
    # JAX's settings belong to a thread, so only the compiled program is called in the others.
    inputs = [jax.device_put(_stacked([x], count, 1)) for x in runs]
    program = _run_sharded.lower(inputs[0], False).compile()
    with ThreadPoolExecutor(min(len(runs), thread_count())) as pool:
        results = list(pool.map(lambda x: jax.device_get(program(x)), inputs))
    return [_unstacked(x, runs[:1], count)[0] for x in results]


def _stacked(runs: Sequence[Run], count: int, slots: int) -> Any:
    count = min(count, generation.MAX_GENERATIONS_PER_DISPATCH)
    rows = [(jax.random.key_data(key), with_plain_keys(state), x, count) for key, state, x in runs]
    rows += [(*rows[0][:3], 0)] * (slots - len(rows))  # a spare slot runs no generations
    return jax.tree.map(lambda *leaves: np.stack(leaves), *jax.device_get(rows))


def _unstacked(results: Any, runs: Sequence[Run], count: int) -> list[tuple[State, Info]]:
    states, infos = results
    return [
        (
            with_keys_as_in(runs[0][1], jax.tree.map(lambda x, n=n: x[n], states)),
            jax.tree.map(lambda x, n=n: x[n, :count], infos),
        )
        for n in range(len(runs))
    ]


@functools.partial(jax.jit, static_argnums=1)
def _run_sharded(stacked: Any, vectorise: bool) -> tuple[State, Info]:
    def one(key_words: Any, state: State, experiment: Experiment, count: Any) -> Any:
        key = jax.random.wrap_key_data(key_words)
        state = with_keys_as_in(generation.init.eval_shape(key, experiment), state)
        state, rows = generation.loop(key, state, experiment, count)
        return with_plain_keys(state), rows

    def on_device(share: Any) -> Any:
        if not vectorise:
            return jax.lax.map(lambda row: one(*row), share)
        keys, states, experiments, counts = share
        return jax.vmap(one, (0, 0, 0, None))(keys, states, experiments, counts.max())

    mesh, split = Mesh(jax.devices(), "runs"), PartitionSpec("runs")
    return jax.shard_map(on_device, mesh=mesh, in_specs=split, out_specs=split, check_vma=False)(
        stacked
    )
