"""The thesis's planar arm: two equal segments, and a pen that a force lifts and gravity drops."""

import functools
from collections.abc import Mapping
from importlib import resources
from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.configuration import NonNegative, Positive, settings, static

Point = Float[Array, "2"]
Posture = Float[Array, " joint"]  # shoulder, elbow and perhaps wrist angles

SEGMENT = 2.0
FULL_SPEED = 0.25  # of the pen under a full signal, per second
PEN_LIFT = "pen_lift"  # M3
_PEN_DOWN_BELOW = 0.01
_JOINTS, _FOREARM, _HAND = ("shoulder", "elbow", "wrist"), 1.2, 0.8
_USUAL_WRIST, _WRIST_SPREAD = 0.4, 0.4
_SPEED_PER_COMMAND = 1 / 8  # what a unit of torque gives against the default damping
_SERVO_GAIN = 200.0


@functools.cache
def _model(joints: int, pen_contact: bool, friction_cone: str) -> mujoco.MjModel:
    file = "models/arm.xml" if joints == 2 else "models/three_joint_arm.xml"
    spec = mujoco.MjSpec.from_string(resources.files(__package__).joinpath(file).read_text())
    if pen_contact:
        spec.add_pair(geomname1="paper", geomname2="nib", condim=3)
        spec.joint("pen").range[0] = -0.1  # or the joint's stop would carry the pen's weight
        spec.option.cone = getattr(mujoco.mjtCone, f"mjCONE_{friction_cone.upper()}")
    return spec.compile()


@settings
class Arm(Body):
    """The default arm has viscous damping, which the thesis's has not. See `DRY_ARM`.

    `joint_friction` is dry, and `damping` viscous. With `pen_contact` the pen rubs on the paper, by
    `pen_friction` within the `friction_cone`. There are 2 or 3 `joints`. `drive` says what the
    modules command, and with `velocity_motors` their commands are speeds.
    """

    is_same_in_mjx = True
    float32_line_search_steps = 4
    float32_warm_start_offsets: ClassVar = {-1: 0.003}  # the pen, whose weight is most of the cost

    joint_friction: NonNegative = 0.1
    damping: NonNegative = 8.0
    pen_contact: bool = static(False)  # whether the pen rubs on the paper
    pen_friction: Positive = 0.2
    friction_cone: Literal["pyramidal", "elliptic"] = static("pyramidal")
    joints: Literal[2, 3] = static(2)  # a wrist makes the arm redundant
    # What modules command, and so where their commands add up: the `joints`, or the `hand`'s
    # motion. With `ideal` there are no modules: the synergies' signals move the hand exactly.
    drive: Literal["joints", "hand", "ideal"] = static("joints")
    velocity_motors: bool = static(False)  # stiff servos, whose commands are speeds

    @property
    def model(self) -> mujoco.MjModel:
        return _model(self.joints, self.pen_contact, self.friction_cone)

    @property
    def _servo_gain(self) -> float:
        return _SERVO_GAIN if self.velocity_motors or self.drive == "ideal" else 0.0

    def model_numbers(self) -> dict[str, Array]:
        arm = slice(self.joints)
        # A servo's feedback is damping, which MuJoCo integrates implicitly, and so stably.
        damping = self.damping + self._servo_gain
        numbers = {
            "dof_frictionloss": self.array("dof_frictionloss").at[arm].set(self.joint_friction),
            "dof_damping": self.array("dof_damping").at[arm].set(damping),
        }
        if self.pen_contact:
            numbers["pair_friction"] = self.array("pair_friction").at[0, :2].set(self.pen_friction)
        return numbers

    @property
    def commands(self) -> tuple[str, ...]:
        """The signals that move the hand: M1 and M2, unless an option changes that."""
        return self.motors[:-1] if self.drive == "joints" else ("push_x", "push_y")

    def controls(self, state: BodyState, signals: Mapping[str, Any]) -> Float[Array, " motor"]:
        commands = jnp.array([signals.get(name, 0.0) for name in self.commands], float)
        lift = signals.get(PEN_LIFT, 0.0)
        if self.drive == "ideal":
            stroke = jnp.array(
                [signals["right"] - signals["left"], signals["up"] - signals["down"]]
            )
            offset = jnp.array([signals["target_x"], signals["target_y"]])
            carry = signals["position"] * offset / (length(offset) + FULL_SPEED)
            commands = FULL_SPEED * (stroke + carry) / _SPEED_PER_COMMAND
            lift = 2 * signals["position"]
        if self.drive != "joints":
            commands = self._joint_motion(state, commands)
        if self._servo_gain:
            commands *= (self._servo_gain + self.damping) * _SPEED_PER_COMMAND
        return jnp.append(commands, lift)

    def _joint_motion(self, state: BodyState, motion: Point) -> Posture:
        """The least that moves the hand so: the Jacobian's damped pseudo-inverse."""
        x, y = jnp.cumsum(self._segments(self.posture(state))[::-1], axis=0)[::-1].T
        xx, xy, yy = jnp.sum(x * x) + 1e-3, jnp.sum(x * y), jnp.sum(y * y) + 1e-3
        return ((x * yy - y * xy) * motion[1] + (x * xy - y * xx) * motion[0]) / (xx * yy - xy**2)

    def posture(self, state: BodyState) -> Posture:
        return state.qpos[: self.joints]

    def posture_at(self, point: Point, wrist: ArrayLike = _USUAL_WRIST) -> Posture:
        """The joint angles that put the hand at a point."""
        if self.joints == 2:
            elbow = jnp.arccos(jnp.clip(jnp.sum(point**2) / (2 * SEGMENT**2) - 1, -1, 1))
            return jnp.array([jnp.arctan2(point[1], point[0]) - elbow / 2, elbow])
        along, across = _FOREARM + _HAND * jnp.cos(wrist), _HAND * jnp.sin(wrist)
        lower = jnp.hypot(along, across)  # from the elbow to the pen
        cosine = (jnp.sum(point**2) - SEGMENT**2 - lower**2) / (2 * SEGMENT * lower)
        bend = jnp.arccos(jnp.clip(cosine, -1, 1))
        offset = jnp.arctan2(lower * jnp.sin(bend), SEGMENT + lower * jnp.cos(bend))
        shoulder = jnp.arctan2(point[1], point[0]) - offset
        return jnp.array([shoulder, bend - jnp.arctan2(across, along), wrist])

    def some_posture_at(self, key: PRNGKeyArray, point: Point) -> Posture:
        """With a random wrist, if there is one."""
        share = jax.random.uniform(jax.random.fold_in(key, 3), (), float, -1, 1)
        return self.posture_at(point, _USUAL_WRIST + _WRIST_SPREAD * share)

    def any_posture(self, key: PRNGKeyArray) -> Posture:
        """Uniform over a whole turn of the shoulder, and the other joints' ranges."""
        low, high = jnp.array([[-0.75, 0.0, -0.5], [1.25, 1.0, 0.5]])[:, : self.joints] * jnp.pi
        return jax.random.uniform(key, (self.joints,), float, low, high)

    def resting_in(self, posture: Posture, *, pen_lifted: bool = False) -> BodyState:
        return self.at_rest(jnp.append(posture, self.model.joint("pen").range[1] * pen_lifted))

    def _segments(self, posture: Posture) -> Float[Array, "segment 2"]:
        headings = jnp.cumsum(posture)
        lengths = SEGMENT if self.joints == 2 else np.array([[SEGMENT], [_FOREARM], [_HAND]])
        return lengths * jnp.stack([jnp.cos(headings), jnp.sin(headings)], axis=1)

    def hand_in(self, posture: Posture) -> Point:
        return self._segments(posture).sum(axis=0)

    def hand(self, state: BodyState) -> Point:
        return self.hand_in(self.posture(state))

    def pen_is_down(self, state: BodyState) -> Bool[Array, ""]:
        return state.qpos[-1] < _PEN_DOWN_BELOW

    @property
    def angles(self) -> tuple[str, ...]:
        """The names of S4 and S5, and of the wrist's sensor."""
        return tuple(f"{joint}_angle" for joint in _JOINTS[: self.joints])

    def sensors(self, state: BodyState) -> dict[str, Array]:
        """The joints' angles, and the hand as an eye would see it."""
        values = (*self.posture(state), *self.hand(state))
        return dict(zip((*self.angles, "hand_x", "hand_y"), values, strict=True))

    def target_sensors(self, state: BodyState, target: Point) -> dict[str, Array]:
        """S1, and S2 and S3: the angle from the hand to the target, anticlockwise positive."""
        segments = self._segments(self.posture(state))
        upper_arm, forearm = segments[0], segments[1:].sum(axis=0)
        hand = upper_arm + forearm
        return {
            "target_distance": length(target - hand),
            "target_angle_at_elbow": _angle_between(forearm, target - upper_arm),
            "target_angle_at_shoulder": _angle_between(hand, target),
            "target_x": (target - hand)[0],
            "target_y": (target - hand)[1],
        }


DRY_ARM = Arm(joint_friction=0.3, damping=0.0)


def length(vector: Array) -> Float[Array, ""]:
    """The Euclidean norm, with a gradient at zero."""
    return jnp.sqrt(jnp.sum(vector**2) + 1e-20)


def _angle_between(a: Point, b: Point) -> Float[Array, ""]:
    return jnp.arctan2(a[0] * b[1] - a[1] * b[0], jnp.sum(a * b))
