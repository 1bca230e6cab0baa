"""Try a kernel on the device that will run it, before it is trusted.

XLA takes up to a minute to compile a rollout. So it is the reference only for a small probe, and
a real kernel is compared with its own plainest form, run one lane at a time on the CPU.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from ctrnn_synergies import devices
from ctrnn_synergies.fuse import cache, cpu, cuda, operation, probe
from ctrnn_synergies.fuse.program import Program, unpack

# Distinct problems in a check. No block's size is a multiple of it, so each visits every place.
EXAMPLES = 7
_LANES = 8 * cuda.BLOCK_THREADS + 5
_TOLERANCE = 0.02  # of the size of each array of results
# Rounding differs between the two, and a simulation may amplify that. How much it does shows in
# the reference's answer to inputs that are nudged by a few bits.
_NUDGE, _NUDGES_ALLOWED = 1e-6, 30
_PASSED = b"passed"

Buffers = Sequence[np.ndarray]  # of shape [example, cell]

_failed: dict[str, str] = {}  # the reasons, by kernel and device


class _NotRunError(Exception):
    """No verdict on the kernel, since the cause may pass, as a lack of memory does."""


def device_problem(program: Program, device: jax.Device) -> str | None:
    """Why the kernel must not run on this device, if a reason is known or shows in a probe."""
    return _probe_problem(device) or (_failed.get(_key(program, device)) if _failed else None)


def first_use_problem(
    program: Program, device: jax.Device, examples: Callable[[], Buffers], kind: str
) -> str | None:
    """Check the kernel on real examples, unless the verdict is on disk.

    A card's driver compiles each kernel anew, so each is checked. On a CPU the compiler is ours,
    and only the first kernel of each kind has to pay for a second compile.
    """
    key = _key(program, device)
    pass_key = cache.kernel_key(kind, _machine(device)) if device.platform == "cpu" else key
    verdict = cache.read(key) or cache.read(pass_key)
    if verdict is None:
        try:
            reason = disagreement(program, device, examples())
        except _NotRunError as error:
            return _failed.setdefault(key, str(error))
        verdict = reason.encode() if reason else _PASSED
        cache.write(key if reason else pass_key, verdict)
    return None if verdict == _PASSED else _failed.setdefault(key, verdict.decode())


@functools.cache
def _probe_problem(device: jax.Device) -> str | None:
    if device.platform == "cpu":
        if reason := cpu.linking_problem():
            return reason
    elif "cuda" not in device.client.platform_version.lower():
        return f"there are kernels for CPUs and NVIDIA GPUs, but not for {device.device_kind}"
    steps = 5 + 9 * np.arange(EXAMPLES)
    return first_use_problem(probe.program(), device, lambda: probe.buffers(steps), "probe")


def _machine(device: jax.Device) -> str:
    hardware = cpu.machine_name() if device.platform == "cpu" else device.device_kind
    return f"check on {hardware}, {device.client.platform_version}, JAX {jax.__version__}"


def _key(program: Program, device: jax.Device) -> str:
    target = cpu if device.platform == "cpu" else cuda
    return cache.kernel_key(target.lane_function(program).text, _machine(device))


def disagreement(program: Program, device: jax.Device, examples: Buffers) -> str | None:
    whose = np.arange(_LANES) % EXAMPLES
    try:
        actual = _results(operation.run_kernel, program, device, [x[whose] for x in examples])
    except RuntimeError as error:  # as LLVM's and XLA's errors are
        raise _NotRunError(f"its kernel did not run on {device.device_kind}: {error}") from error
    if not all(np.array_equal(x, x[whose], equal_nan=True) for x in actual):
        return f"two lanes of its kernel answer one problem differently on {device.device_kind}"
    both = [np.concatenate([x, _nudged(x)]) for x in examples]
    reference = operation.run_with_xla if program is probe.program() else cpu.run_lanes_singly
    for got, wanted in zip(actual, _results(reference, program, devices.host(), both), strict=True):
        if _is_wrong(got[:EXAMPLES], wanted[:EXAMPLES], wanted[EXAMPLES:]):
            return f"its kernel's results differ from the reference on {device.device_kind}"
    return None


def _results(
    run: operation.Runner, program: Program, device: jax.Device, inputs: Any
) -> list[np.ndarray]:
    """Each of the function's results, as [lane, cell]."""

    def arrays(buffers: Any) -> list[jax.Array]:
        return jax.vmap(lambda *xs: unpack(xs, program.output_slots))(*run(program, buffers))

    # Compiling ahead of time works even while a caller is being traced.
    with jax.default_device(device), jax.disable_jit(False):
        compiled = jax.jit(arrays).lower(inputs).compile()
        return [
            np.asarray(x, float).reshape(len(x), x[0].size)
            for x in jax.device_get(compiled(inputs))
        ]


def _nudged(buffer: np.ndarray) -> np.ndarray:
    if buffer.dtype.kind != "f":
        return buffer
    shares = np.random.default_rng(0).uniform(-_NUDGE, _NUDGE, buffer.shape)
    return (buffer * (1 + shares)).astype(buffer.dtype)


def _is_wrong(got: np.ndarray, expected: np.ndarray, nudged: np.ndarray) -> bool:
    """Whether a result is off in most of the examples in which it could be told from zero.

    Rounding can flip a contact or a comparison in one of them, but not in most.
    """
    with np.errstate(invalid="ignore"):
        size, error, noise = (
            np.linalg.norm(x, axis=1) for x in (expected, got - expected, nudged - expected)
        )
        allowed = _TOLERANCE * size + _NUDGES_ALLOWED * noise
        is_telling = allowed < size / 2
        wrong = np.sum(is_telling & ~(error <= allowed))
    return bool(wrong > max(1, is_telling.sum() / 2))
