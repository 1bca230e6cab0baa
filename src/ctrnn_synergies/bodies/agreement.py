"""Whether MJX has the same physics as C MuJoCo on a model, found by running both.

MJX ignores some valid MJCF without a word, and a list of those gaps would go stale.
"""

import concurrent.futures
import contextlib
import copy
import functools
import importlib.metadata
import warnings
from typing import Any, NamedTuple

import jax
import mujoco
import numpy as np

from ctrnn_synergies import fuse
from ctrnn_synergies.bodies import mjx_step, suspects
from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.bodies.mjcf import Mjcf
from ctrnn_synergies.bodies.naming import names_of
from ctrnn_synergies.bodies.snapshot import Snapshot, snapshot
from ctrnn_synergies.files import cache_folder, write_atomically
from ctrnn_synergies.fuse.jax_versions import in_float64

_METHOD = 1  # part of a verdict's name on disk, so raise it when this test changes
_RUNS, _SAMPLES_PER_RUN, _SECONDS, _MOST_STEPS = 16, 12, 1.5, 600
# The share of states that may differ, and by how much. The two simulators place some contacts and
# turn their friction pyramids differently, so only a gross difference counts in such states.
_FREE, _SAME_CONTACTS, _ANY_CONTACTS = (0.04, 1e-3), (0.25, 1e-2), (0.5, 0.7)
_LEAST_DIFFERING = 3


class _Samples(NamedTuple):
    states: np.ndarray  # all that C MuJoCo carries, with the controls
    before: BodyState
    controls: np.ndarray
    contacts: np.ndarray  # a summary of where they are and how they lie


def difference(body: Body) -> str | None:
    """How MJX departs from C MuJoCo on this body and what to change, or None if it does not."""
    owner = next(cls for cls in type(body).__mro__ if "model" in vars(cls))
    if vars(owner).get("is_same_in_mjx") or not body.model.nv:
        return None
    return _remembered(snapshot(body.model))


@functools.lru_cache(maxsize=64)
def _remembered(known: Snapshot) -> str | None:
    versions = "-".join(map(importlib.metadata.version, ("mujoco", "mujoco-mjx")))
    path = cache_folder() / f"{known.digest[:40]}-{versions}-{_METHOD}.verdict"
    with contextlib.suppress(OSError, UnicodeDecodeError):
        if (stored := path.read_text("utf-8")).endswith("\n"):
            return stored.strip() or None
    # The caller may be in the middle of a trace, which another thread knows nothing of.
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        verdict = pool.submit(_compare, known.model).result()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_atomically(path, f"{verdict or ''}\n".encode())
    return verdict


def _compare(model: mujoco.MjModel) -> str | None:
    if missing := suspects.missing_collision(model):
        return missing
    samples = _sample(model)
    try:
        theirs, contacts = _step_in_mjx(model, samples)
    except Exception as error:  # MJX refuses some features, and trips over others
        cause = " ".join(str(error).split())[:160].rstrip(".")
        return f"MJX cannot step it ({cause}). Remove or replace that feature in the MJCF."
    is_free = ~np.hstack([samples.contacts, contacts]).any(axis=1)
    is_same = np.isclose(samples.contacts, contacts, atol=1e-4).all(axis=1)
    groups = [(is_free, _FREE), (is_same & ~is_free, _SAME_CONTACTS), (~is_free, _ANY_CONTACTS)]

    def differing_column(model: mujoco.MjModel) -> int | None:
        return _differing_column(_step_in_c(model, samples), theirs, groups, model.nv + model.na)

    if (column := differing_column(model)) is None:
        return None
    for feature, without in suspects.without_each_feature(model):
        if differing_column(without) is None:
            return f"MJX ignores {feature}. Remove that from the MJCF."
    return suspects.by_symptom(model, column, _column_names(model)[column])


def _sample(model: mujoco.MjModel) -> _Samples:
    """States from short runs under random controls, half of them from wild starts."""
    model, rng = copy.copy(model), np.random.default_rng(0)
    model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    data, rows = mujoco.MjData(model), []
    steps = int(np.clip(_SECONDS / model.opt.timestep, _SAMPLES_PER_RUN, _MOST_STEPS))
    limited = model.actuator_ctrllimited[:, None]
    low, high = np.where(limited, model.actuator_ctrlrange, (-1, 1)).T
    for run in range(_RUNS):
        mujoco.mj_resetData(model, data)
        if model.nkey and run % 4 < 2:
            data.qpos = model.key_qpos[run // 4 % model.nkey]
        if run % 2:
            _scatter(model, data, rng)
        reach = (0.6, 0.1, 0.6, 3.0)[run // 2 % 4]  # beyond 0.5, controls pass their range
        chosen = set(rng.choice(steps, _SAMPLES_PER_RUN, replace=False))
        for step in range(steps):
            if step in chosen or rng.random() < 0.1:
                data.ctrl = low + (high - low) * (0.5 + reach * rng.uniform(-1, 1, model.nu))
            state = np.empty(mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_INTEGRATION))
            mujoco.mj_getState(model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
            arrays = data.qpos, data.qvel, data.act, data.qacc_warmstart, data.sensordata, data.ctrl
            before = [x.copy() for x in arrays], data.time
            if step in chosen:
                mujoco.mj_fwdPosition(model, data)
                found = data.contact
                contacts = _summary(found.dist < found.includemargin, found.pos, found.frame)
            mujoco.mj_step(model, data)
            if not np.abs(np.r_[data.qvel, data.qacc * 1e-3]).max() < 1e3:  # about to diverge
                break
            if step in chosen:
                rows.append((state, *before[0], before[1], contacts))
    states, *core, controls, times, contacts = map(np.array, zip(*rows, strict=True))
    return _Samples(states, BodyState.of(core, internal=times), controls, contacts)


def _summary(closed: Any, places: Any, frames: Any) -> Any:
    """The same for the same contacts, in whichever order they are listed."""
    return closed * 1.0 @ (places @ np.eye(3, 9) + abs(frames.reshape(len(closed), 9)))


def _scatter(model: mujoco.MjModel, data: mujoco.MjData, rng: np.random.Generator) -> None:
    for joint in map(model.joint, range(model.njnt)):
        if len(joint.qpos0) == 1:
            is_slide = joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE
            around = joint.qpos0[0] + np.array([-1, 1]) * (0.05 if is_slide else 1)
            data.qpos[joint.qposadr] = rng.uniform(*(joint.range if joint.limited[0] else around))
    data.qvel = rng.normal(size=model.nv)


def _step_in_c(model: mujoco.MjModel, samples: _Samples) -> np.ndarray:
    """For each state: the change in velocities and activations, and the sensors' readings."""
    rows, data = [], mujoco.MjData(model)
    for state in samples.states:
        mujoco.mj_resetData(model, data)
        mujoco.mj_setState(model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        mujoco.mj_step(model, data)
        rows.append(np.r_[data.qvel, data.act, data.sensordata])
    return np.array(rows) - _unchanged(samples.before)


def _step_in_mjx(model: mujoco.MjModel, samples: _Samples) -> tuple[np.ndarray, np.ndarray]:
    def step(state: BodyState, controls: jax.Array) -> tuple[jax.Array, jax.Array]:
        body = Mjcf(compiled=model)
        after, contacts = mjx_step.step(body, state, controls), mjx_step.contacts(body, state)
        return jax.numpy.concatenate([after.qvel, after.act, after.sensordata]), _summary(*contacts)

    cpu = jax.local_devices(backend="cpu")[0]
    with in_float64(), jax.default_device(cpu), warnings.catch_warnings():
        warnings.simplefilter("ignore", fuse.FallbackWarning)
        # A kernel compiles sooner than XLA's program, unless it turns out to be too large.
        compiled = step if suspects.slowness(model) else fuse.fuse(step, fallback=True)
        after, contacts = jax.jit(jax.vmap(compiled))(samples.before, samples.controls)
        return np.asarray(after) - _unchanged(samples.before), np.asarray(contacts)


def _unchanged(before: BodyState) -> np.ndarray:
    return np.hstack([before.qvel, before.act, 0 * before.sensordata])


def _differing_column(
    ours: np.ndarray, theirs: np.ndarray, groups: list[Any], motions: int
) -> int | None:
    """The quantity that differs most often, if too many states differ. Sensors come last."""
    sizes = np.abs(ours)
    errors = np.nan_to_num(
        np.abs(theirs - ours) / (sizes + np.median(sizes, axis=0) + 1e-6), nan=np.inf
    )
    tests = [(errors[rows, :motions], limits) for rows, limits in groups]
    # Wherever the body moves alike, its sensors must read alike.
    tests.append((errors[errors[:, :motions].max(axis=1) < _FREE[1] / 100], _FREE))
    for some, (share, tolerance) in tests:
        differs = some > tolerance
        if differs.any(axis=1).sum() >= max(share * len(differs), _LEAST_DIFFERING):
            return int(differs.sum(axis=0).argmax())
    return None


def _column_names(model: mujoco.MjModel) -> list[str]:
    joints, actuators, sensors = (names_of(model, x) for x in ("joint", "actuator", "sensor"))
    return [
        *(joints[number] for number in model.dof_jntid),
        *np.repeat(actuators, model.actuator_actnum).tolist(),
        *np.repeat(sensors, model.sensor_dim).tolist(),
    ]
