"""The devices that JAX computes on."""

import contextlib

import jax

from ctrnn_synergies.errors import InputError


def current() -> jax.Device:
    """The device on which a program would run now. `jax.default_device` changes it."""
    chosen = jax.default_device.value
    return chosen if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)[0]


def of_this_kind() -> list[jax.Device]:
    """Every device like the current one, on all hosts."""
    return jax.devices(current().platform)


def memory_bytes() -> int:
    """What JAX may use on the current device. A CPU states no limit, and gets a modest one."""
    return (current().memory_stats() or {}).get("bytes_limit", 4 * 2**30)


def host() -> jax.Device:
    """The CPU, where C MuJoCo runs."""
    platforms = jax.config.values["jax_platforms"]
    if platforms and "cpu" not in platforms.split(","):
        raise InputError(
            f"JAX_PLATFORMS={platforms} hides the CPU, on which C MuJoCo scores every result. "
            f"Unset it, or use JAX_PLATFORMS={platforms},cpu."
        )
    return jax.local_devices(backend="cpu")[0]


def full_precision() -> contextlib.AbstractContextManager[None]:
    """By default, a recent GPU multiplies float32 matrices with only three digits."""
    return jax.default_matmul_precision("highest")
