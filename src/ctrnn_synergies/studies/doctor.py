"""Check and time every engine on every kind of device, for a bug report."""

import platform
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from ctrnn_synergies import devices, fuse, rollout
from ctrnn_synergies.fuse import cpu
from ctrnn_synergies.studies import identity, presets
from ctrnn_synergies.studies.whole_call import whole_call

_TASK, _TRIALS, _STEPS = "stroke-up", 4, 500
_TIMES = {
    "min_steps": _STEPS,
    "max_steps": _STEPS,
    "min_onset": 50,
    "min_duration": 150,
    "min_tail": 50,
}
_SMALL, _LARGE_ON_CPU, _LARGE_ON_CARD = 120, 2048, 65_536  # rollouts
_TOLERANCE = 1e-3  # for the median rollout, since a few random controllers are chaotic
_SECONDS_PER_TIMING = 1.0


@whole_call()
def examine(on_progress: Callable[[int, int], None] = lambda done, total: None) -> dict[str, Any]:
    """The versions, the devices, and under `engines` a row for each engine on each device."""
    present = list(dict.fromkeys([devices.host(), *jax.local_devices()]))
    kinds = {device.device_kind: device for device in reversed(present)}
    task = presets.make_recipe(_TASK, "thesis", {"trials": _TIMES}).experiment.task
    plan: list[tuple[jax.Device, rollout.Engine]] = [(devices.host(), "mujoco")]
    plan += [(x, engine) for x in reversed(kinds.values()) for engine in ("xla", "fused")]
    with jax.default_device(devices.host()):
        keys = jax.random.split(jax.random.key(0), _LARGE_ON_CARD // _TRIALS)
        genomes = np.asarray(jax.jit(jax.vmap(task.controller.random_genome))(keys))
        trials = rollout.Trials.draw(task.training_trial, keys[0], _TRIALS)
    reference = rollout.evaluate(task, genomes[: _SMALL // _TRIALS], trials, engine="mujoco").error
    rows = []
    for number, (device, engine) in enumerate(plan):
        on_progress(number, len(plan))
        row: dict[str, Any] = {"device": device.device_kind, "engine": engine}
        try:
            with jax.default_device(device):
                row |= _examined(task, engine, genomes, trials, reference)
        except Exception as error:  # whatever it is, it belongs in the report
            row["verdict"] = f"failed: {' '.join(str(error).split())[:400]}"
        rows.append(row)
    on_progress(len(plan), len(plan))
    plain = {row["device"]: row for row in rows if row["engine"] == "xla"}
    for row in rows:
        for size in {"small", "large"} & row.keys() & plain[row["device"]].keys():
            row[f"{size}_against_mjx"] = row[size] / plain[row["device"]][size]
    cards = {x.device_kind: x for x in kinds.values() if x.platform != "cpu"}
    return {
        "system": platform.platform(),
        "versions": identity.environment()["versions"],
        "devices": [_description(device) for device in present],
        "cpu_is_faster_below": {name: fuse.break_even_lanes(x) for name, x in cards.items()},
        "engines": rows,
        "ok": all(row["verdict"] == "ok" for row in rows),
    }


def _description(device: jax.Device) -> str:
    if device.platform == "cpu":
        return f"cpu: {cpu.description()}"
    with jax.default_device(device):
        memory = devices.memory_bytes() / 2**30
    driver = " ".join(device.client.platform_version.split())
    return f"{device}: {device.device_kind}, {memory:.0f} GiB for JAX, {driver}"


def _examined(
    task: rollout.Task,
    engine: rollout.Engine,
    genomes: np.ndarray,
    trials: rollout.Trials,
    reference: Any,
) -> dict[str, Any]:
    """Rates are in steps per second."""
    rollout.resolve_engine(task, engine)

    def errors_of(rollouts: int) -> np.ndarray:
        chosen = genomes[: rollouts // _TRIALS]
        return np.asarray(rollout.evaluate(task, chosen, trials, engine=engine).error)

    def rate_with(rollouts: int) -> float:
        errors_of(rollouts)  # compiles
        began, calls = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < _SECONDS_PER_TIMING:
            errors_of(rollouts)
            calls += 1
        return calls * rollouts * _STEPS / seconds

    difference = float(np.median(abs(errors_of(_SMALL) / reference - 1)))
    large = _LARGE_ON_CPU if devices.current().platform == "cpu" else _LARGE_ON_CARD
    return {
        "verdict": "ok" if difference <= _TOLERANCE else "differs from C MuJoCo",
        "difference": difference,
        "small_batch": _SMALL,
        "small": rate_with(_SMALL),
        "large_batch": large,
        "large": rate_with(large),
    }
