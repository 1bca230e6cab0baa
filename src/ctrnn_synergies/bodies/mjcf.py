"""A user's own body, from MJCF."""

import copy
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import jax.numpy as jnp
import mujoco
import numpy as np
from jaxtyping import Array, Float

from ctrnn_synergies.bodies import signals as named
from ctrnn_synergies.bodies.body import Body, BodyState, Reader
from ctrnn_synergies.bodies.naming import parts_of
from ctrnn_synergies.bodies.snapshot import digest_of
from ctrnn_synergies.configuration import NonNegative, Positive, part, settings, static
from ctrnn_synergies.errors import InputError

_models: dict[str, mujoco.MjModel] = {}


def _shared(model: mujoco.MjModel) -> mujoco.MjModel:
    """One object for equal models, so that loading a file twice compiles once."""
    digest = digest_of(model)
    if digest not in _models or digest_of(_models[digest]) != digest:  # or was edited in place
        _models[digest] = model
    return _models[digest]


@settings
class Mjcf(Body):
    """Any MuJoCo model. Its actuators are the motors, and its joints and sensors are signals.

        body = Mjcf.from_file("robot.xml", control_range="0..1")

    With `control_range`, signals in that range are spread over each actuator's `ctrlrange`.
    `damping_scale`, `joint_friction_scale` and `contact_friction_scale` multiply the model's own
    numbers, so that they can be swept and scheduled. They cost a little speed, so they are
    compiled in only if `tunable` is set or one of them is changed.
    """

    compiled: mujoco.MjModel = static(hidden=True)
    control_range: Literal["raw", "0..1", "-1..1"] = static("raw")
    tunable: bool = static(False)
    damping_scale: NonNegative = 1.0
    joint_friction_scale: NonNegative = 1.0
    contact_friction_scale: Positive = 1.0
    # One trial's own factors, on each body's mass and on every contact's friction.
    mass_factors: Float[Array, " body"] | None = part(None, hidden=True)
    friction_factor: Float[Array, ""] | None = part(None, hidden=True)

    @classmethod
    def from_file(cls, path: str | Path, **options: Any) -> "Mjcf":
        """From an MJCF or URDF file. The options are the body's settings."""
        Path(path).open().close()  # the system's message for a missing file is the clearer
        return cls._compile(lambda: mujoco.MjModel.from_xml_path(str(path)), str(path), options)

    @classmethod
    def from_string(cls, xml: str, **options: Any) -> "Mjcf":
        """From MJCF text."""
        return cls._compile(lambda: mujoco.MjModel.from_xml_string(xml), "the MJCF text", options)

    @classmethod
    def from_model(cls, model: mujoco.MjModel | mujoco.MjSpec, **options: Any) -> "Mjcf":
        """From an `MjModel` or an `MjSpec`, as it stands now."""
        if isinstance(model, mujoco.MjSpec):
            return cls._compile(model.copy().compile, "the MjSpec", options)
        if not isinstance(model, mujoco.MjModel):
            raise InputError(f"Give an MjModel or an MjSpec, not a {type(model).__name__}.")
        return cls._compile(lambda: copy.copy(model), "the MjModel", options)

    @classmethod
    def _compile(cls, compile_model: Callable, label: str, options: Mapping[str, Any]) -> "Mjcf":
        try:
            return cls(compiled=_shared(compile_model()), **options)
        except ValueError as error:
            raise InputError(f"Cannot use {label}: {' '.join(str(error).split())}") from None

    def __post_init__(self) -> None:
        scales = self.damping_scale, self.joint_friction_scale, self.contact_friction_scale
        if any(isinstance(scale, int | float) and scale != 1 for scale in scales):
            vars(self)["tunable"] = True

    @property
    def model(self) -> mujoco.MjModel:
        return self.compiled

    @property
    def float32_line_search_steps(self) -> int | None:  # type: ignore[override]
        """Newton's exact line search on a friction pyramid needs no more. Other solvers may."""
        option = self.model.opt
        is_pyramid = option.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL
        return 4 if is_pyramid and option.solver != mujoco.mjtSolver.mjSOL_CG else None

    @property
    def joint_signals(self) -> tuple[str, ...]:
        """The names of every joint's position and velocity, as a network's inputs.

        A free joint's x and y are left out, since they grow without bound as the robot travels.
        """
        names = []
        for name, (_, where) in named.joint_slices(self.model).items():
            size = where.stop - where.start
            names += parts_of(name, size)[2 if size == 7 else 0 :]
        return tuple(names)

    @property
    def sensor_signals(self) -> tuple[str, ...]:
        """The names of every reading of the model's own sensors."""
        sensors = zip(named.sensor_names(self.model).values(), self.model.sensor_dim, strict=True)
        return tuple(part for name, size in sensors for part in parts_of(name, size))

    def model_numbers(self) -> dict[str, Array]:
        factors: dict[str, Any] = {}
        friction: Any = self.friction_factor
        if self.tunable:
            factors = {
                "dof_damping": self.damping_scale,
                "dof_frictionloss": self.joint_friction_scale,
            }
            friction = self.contact_friction_scale * (1 if friction is None else friction)
        if friction is not None:
            factors |= {"geom_friction": friction, "pair_friction": friction}
        numbers = {name: factor * self.array(name) for name, factor in factors.items()}
        return numbers | ({} if self.mass_factors is None else self._masses(self.mass_factors))

    def _masses(self, factors: Array) -> dict[str, Array]:
        """The masses, and the numbers that MuJoCo's compiler derives from them."""
        model, masses = self.model, factors * self.array("body_mass")
        below = np.eye(model.nbody)
        for body in reversed(range(1, model.nbody)):
            below[model.body_parentid[body]] += below[body]
        by_dof, armature = factors[model.dof_bodyid.copy()], self.array("dof_armature")
        return {
            "body_mass": masses,
            "body_inertia": factors[:, None] * self.array("body_inertia"),
            "body_subtreemass": jnp.sum(below * masses, axis=1),
            # C MuJoCo takes the inertia of a body without children or offsets from here.
            "dof_M0": armature + by_dof * (self.array("dof_M0") - armature),
            # These set how soft contacts and limits are, so each body's own factor is near enough.
            "body_invweight0": self.array("body_invweight0") / factors[:, None],
            "dof_invweight0": self.array("dof_invweight0") / by_dof,
        }

    @property
    def control_map(self) -> tuple[np.ndarray, np.ndarray]:
        """Each control is the first of these, plus the second times its signal."""
        limited = self.model.actuator_ctrllimited[:, None]
        low, high = np.where(limited, self.model.actuator_ctrlrange, (-1, 1)).T
        return {
            "raw": (0 * low, np.ones_like(low)),
            "0..1": (low, high - low),
            "-1..1": ((low + high) / 2, (high - low) / 2),
        }[self.control_range]

    def controls(self, state: BodyState, signals: Mapping[str, Any]) -> Float[Array, " motor"]:
        given = super().controls(state, signals)
        if self.control_range == "raw":
            return given
        offsets, slopes = self.control_map
        is_driven = np.array([motor in signals for motor in self.motors])
        return jnp.array(offsets * is_driven) + jnp.array(slopes) * given

    def sensors(self, state: BodyState) -> dict[str, Array]:
        """`NAME` for each sensor, and `NAME.position` and `NAME.velocity` for each joint.

        Those with several numbers are `NAME[0]`, `NAME[1]` and so on. As in MuJoCo, a sensor
        describes the state one step earlier, and reads 0 at first. Joints are up to date.
        """
        return named.plain_signals(self.model, state)

    def reader_of(self, name: str) -> Reader | None:
        return named.reader_of(self.model, name)


@settings
class NoBody(Body):
    """For a task that has dynamics of its own, and needs only a time step of `dt` seconds."""

    is_same_in_mjx = True
    dt: Positive = static(0.01)

    @property
    def model(self) -> mujoco.MjModel:
        return _empty_model(self.dt)


@functools.cache
def _empty_model(dt: float) -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_string(f'<mujoco><option timestep="{dt!r}"/></mujoco>')
