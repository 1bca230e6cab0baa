"""The chapter's robots, each in a world with an object to fetch."""

import copy
import dataclasses
import functools
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pydantic
from jaxtyping import Array, Float

from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.configuration import settings, static

Kind = Literal["upright", "splayed", "hexapod"]
Factor = Annotated[float, pydantic.Field(ge=0.5, le=2)]
Degrees = Annotated[float, pydantic.Field(ge=-45, le=45)]

_SPLAY = {"upright": 0.0, "splayed": 45.0, "hexapod": 0.0}
_OBJECT_RADIUS, _OBJECT_HALF_HEIGHT = 0.2, 0.7
_FOOT_HEIGHT = 0.099  # just into the floor, where every simulator agrees that it touches
_LIMBS = ("thigh", "shin", "leg")


@functools.cache
def _plain_model(file: str) -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("models") / file))


@functools.cache
def _model(kind: Kind, substeps: int) -> mujoco.MjModel:
    robot = Legged(robot=kind)
    model = copy.copy(robot.plain_model)
    model.opt.timestep /= substeps
    with jax.ensure_compile_time_eval():
        for field, values in robot.proportions().items():
            getattr(model, field)[:] = values
        model.qpos0[9] = robot.height
    # A control from 0 to 1, which is a neuron's rate, spans the joint's range.
    (low, high), stiffness = model.actuator_ctrlrange.T.copy(), model.actuator_gainprm[:, 0].copy()
    model.actuator_gainprm[:, 0], model.actuator_biasprm[:, 0] = stiffness * np.array(
        [high - low, low]
    )
    model.actuator_ctrlrange[:] = 0, 1
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


@settings
class Legged(Body):
    """`upright` and `splayed` are the quadrupeds, robots 1 and 2. x is ahead and y to the left.

    The `robot` is one of those, or the `hexapod`. `splay` turns its legs further out, in degrees,
    and `leg_length`, `leg_mass` and `trunk_mass` are factors. Changing one switches on `tunable`.
    The physics takes `substeps` steps in each 20 ms step of the controller.
    """

    is_same_in_mjx = True
    # These forces are a hundred times the arm's, and so is their rounding.
    float32_tolerance = 1e-5
    float32_warm_start_offsets: ClassVar = {2: 0.01}  # the object's height

    robot: Kind = static("splayed")
    splay: Degrees = 0.0  # outwards, on top of the robot's own
    leg_length: Factor = 1.0
    leg_mass: Factor = 1.0
    trunk_mass: Factor = 1.0
    # Without it the four above are constants, which is faster. Changing one switches it on.
    tunable: bool = static(False)
    substeps: Annotated[int, pydantic.Field(ge=1, le=100)] = static(1)

    def check(self) -> "Legged":
        changed = (self.splay, self.leg_length, self.leg_mass, self.trunk_mass) != (0, 1, 1, 1)
        return dataclasses.replace(self, tunable=self.tunable or changed)

    @property
    def plain_model(self) -> mujoco.MjModel:
        return _plain_model("hexapod.xml" if self.robot == "hexapod" else "quadruped.xml")

    @property
    def model(self) -> mujoco.MjModel:
        return _model(self.robot, self.substeps)

    @property
    def feet(self) -> list[str]:
        """From front to rear, left before right."""
        names = (self.plain_model.sensor(n).name for n in range(self.plain_model.nsensor))
        return [name for name in names if name.endswith("_foot")]

    @property
    def _splay_angle(self) -> Array:
        return jnp.radians(_SPLAY[self.robot] + self.splay)

    @property
    def height(self) -> Array:
        tilted_share = 1.0 if self.robot == "hexapod" else 0.5  # a quadruped's shins stay upright
        return _FOOT_HEIGHT + self.leg_length * (
            1 - tilted_share * (1 - jnp.cos(self._splay_angle))
        )

    def proportions(self) -> dict[str, Array]:
        """The model's numbers for this build. Legs count as thin rods."""
        model = copy.copy(self.plain_model)  # see `Body.array`
        names = np.array([model.body(n).name for n in range(model.nbody)])
        is_limb, is_shin = (
            np.array([name.endswith(ends) for name in names]) for ends in (_LIMBS, "shin")
        )
        is_trunk = np.isin(names, ["torso", "front", "middle", "rear"])
        lengths = jnp.where(is_limb, self.leg_length, 1.0)
        masses = jnp.where(is_limb, self.leg_mass, jnp.where(is_trunk, self.trunk_mass, 1.0))
        outwards = np.where(np.char.find(names, "left") >= 0, 1, -1) * is_limb * (1 - 2 * is_shin)
        half_turn = jnp.where(outwards != 0, outwards * self._splay_angle / 2, 0)
        zero, geom_lengths = np.zeros(model.nbody), lengths[model.geom_bodyid]
        # In each limb's own frame, the rod's axis is the last.
        inertias = masses[:, None] * jnp.stack([lengths**2, lengths**2, zero + 1], 1)
        below = np.eye(model.nbody)
        for body in reversed(range(1, model.nbody)):
            below[model.body_parentid[body]] += below[body]
        return {
            "body_quat": jnp.stack([jnp.cos(half_turn), jnp.sin(half_turn), zero, zero], 1),
            "body_pos": model.body_pos * lengths[model.body_parentid, None],
            "body_ipos": model.body_ipos * lengths[:, None],
            "body_mass": model.body_mass * masses,
            "body_subtreemass": jnp.sum(below * (model.body_mass * masses), axis=1),
            "body_inertia": model.body_inertia * inertias,
            "geom_pos": model.geom_pos * geom_lengths[:, None],
            "geom_size": jnp.array(model.geom_size).at[:, 1].multiply(geom_lengths),
            "geom_rbound": model.geom_rbound + model.geom_size[:, 1] * (geom_lengths - 1),
            "site_pos": model.site_pos * lengths[model.site_bodyid, None],
        }

    def model_numbers(self) -> dict[str, Array]:
        return self.proportions() if self.tunable else {}

    def standing(self, place: Float[Array, "2"], **angles: float) -> BodyState:
        """At rest, with the object at a place and these joints bent, in degrees."""
        qpos = self.array("qpos0").at[:2].set(place)
        if self.tunable:
            qpos = qpos.at[9].set(self.height)
        for joint, angle in angles.items():
            qpos = qpos.at[self.model.joint(joint).qposadr[0]].set(np.radians(angle))
        return self.at_rest(qpos)

    def reading(self, state: BodyState, name: str) -> Array:
        """One of the model's sensors, which lag by a step and read 0 before the first."""
        sensor = self.model.sensor(name)
        return state.sensordata[sensor.adr[0] : sensor.adr[0] + sensor.dim[0]].squeeze()

    def touches(self, state: BodyState, name: str) -> Array:
        return self.reading(state, name) > 0

    def gap(self, state: BodyState, site: str) -> Array:
        """From a site to the object's centre."""
        return jnp.sqrt(
            jnp.sum((self.reading(state, site) - self.reading(state, "object")) ** 2) + 1e-20
        )

    def clearance(self, state: BodyState) -> Array:
        """The height of the object's lowest point."""
        upright = self.reading(state, "object_axis")[2]
        lean = jnp.sqrt(jnp.maximum(1 - upright**2, 1e-12))
        depth = _OBJECT_HALF_HEIGHT * jnp.abs(upright) + _OBJECT_RADIUS * lean
        return self.reading(state, "object")[2] - depth

    def trunk_position(self, state: BodyState) -> Float[Array, "3"]:
        return state.qpos[7:10]

    def sensors(self, state: BodyState) -> dict[str, Array]:
        """Each joint's angle, from -1 to 1 over its range, and whether each foot is down."""
        joints = [self.model.joint(name) for name in self.motors]
        angles = {
            f"{x.name}_angle": (2 * state.qpos[x.qposadr[0]] - x.range.sum()) / np.ptp(x.range)
            for x in joints
        }
        return angles | {name: self.touches(state, name) for name in self.feet}
