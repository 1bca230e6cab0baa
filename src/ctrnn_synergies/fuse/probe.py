"""A small stand-in for a rollout, with which a device is tried out and timed."""

import functools
import time

import jax
import jax.numpy as jnp
import numpy as np

from ctrnn_synergies import devices
from ctrnn_synergies.fuse import cache, cpu, operation
from ctrnn_synergies.fuse.program import Program, build_program

_NEURONS, _TIMED_STEPS, _TIMED_LANES = 12, 5000, 512


def _network(weights: jax.Array, steps: jax.Array) -> tuple[jax.Array, jax.Array]:
    def step(_: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        states, path = carry
        change = (weights @ jax.nn.sigmoid(states) - states) / 10
        return states + change, path + jnp.sqrt(change @ change) * jnp.cos(states[0])

    return jax.lax.fori_loop(0, steps, step, (weights[0], jnp.float32(0)))


@functools.cache
def program() -> Program:
    weights = np.zeros((_NEURONS, _NEURONS), np.float32)
    with jax.enable_x64(False):
        return build_program(jax.make_jaxpr(_network)(weights, np.int32(0)))


def buffers(steps: np.ndarray) -> list[np.ndarray]:
    """The program's inputs, for lanes that take these numbers of steps."""
    weights = np.random.default_rng(0).normal(size=(len(steps), _NEURONS**2))
    return [weights.astype(np.float32), steps.astype(np.int32)[:, None]]


@functools.cache
def break_even_lanes(card: jax.Device) -> int:
    """It is measured once and kept on disk, so that a repeated run is given the same device.

    A card takes as long for one lane as for thousands, and a CPU takes longer for each.
    """

    def measure() -> bytes:
        ratio = _seconds(card) / _seconds(devices.host())
        return str(round(_TIMED_LANES * ratio)).encode()

    machine = f"{cpu.machine_name()} {cpu.thread_count()} {card.device_kind}"
    return int(cache.cached(cache.kernel_key("break-even", machine), measure))


def _seconds(device: jax.Device) -> float:
    inputs = jax.device_put(buffers(np.full(_TIMED_LANES, _TIMED_STEPS)), device)
    run, times = jax.jit(functools.partial(operation.run_kernel, program())), []
    for _ in range(6):
        began = time.perf_counter()
        jax.block_until_ready(run(inputs))
        times.append(time.perf_counter() - began)
    return min(times)
