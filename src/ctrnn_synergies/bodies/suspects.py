"""Say which part of a model keeps it from the fused engine, and what to change."""

import copy
import operator
from collections.abc import Iterator

import mujoco
import numpy as np

from ctrnn_synergies.bodies import mjx_step
from ctrnn_synergies.bodies.naming import names_of

# These only word a message. A gap that is not listed is found all the same, by its symptom.
_FEATURES = {
    "the actuators' delay": ("actuator_delay",),
    "the sensors' delay or interval": ("sensor_delay", "sensor_interval"),
    "the actuators' damping": ("actuator_damping", "actuator_dampingpoly"),
    "the actuators' armature": ("actuator_armature",),
    "polynomial stiffness": ("jnt_stiffnesspoly", "tendon_stiffnesspoly"),
    "polynomial damping": ("dof_dampingpoly", "tendon_dampingpoly"),
    "actuatorgroupdisable": ("opt.disableactuator",),
    "noslip_iterations": ("opt.noslip_iterations",),
    'fluidshape="ellipsoid"': ("geom_fluid",),
}
_SLOW_SHAPES = ("mesh", "hfield", "sdf")
_SLOW_OFF_A_PLANE = ("cylinder", "ellipsoid")  # MJX finds their other contacts by gradient descent
_DOFS_PER_SEARCHED_PAIR = 3  # what fusion gains on these pays for one such pair
# From here on C MuJoCo is the faster on a CPU, since it skips the pairs that are far apart.
_MOST_PAIRS = 60


def _shape(model: mujoco.MjModel, geom: int) -> str:
    return mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()


def _described(model: mujoco.MjModel, geom: int) -> str:
    return f"the {_shape(model, geom)} {names_of(model, 'geom')[geom]!r}"


def missing_collision(model: mujoco.MjModel) -> str | None:
    for first, second in mjx_step.colliding_pairs(model):
        if not mjx_step.can_collide(model, first, second):
            return (
                f"MJX cannot collide {_described(model, first)} with {_described(model, second)}. "
                "Make one a capsule or a sphere, or keep them apart with contype and conaffinity."
            )
    return None


def slowness(model: mujoco.MjModel) -> str | None:
    """Why a kernel would be slower than C MuJoCo, or too large to build."""
    pairs = mjx_step.colliding_pairs(model)
    possible = [x for x in pairs if mjx_step.can_collide(model, *x)]
    slow = [geom for pair in possible for geom in pair if _shape(model, geom) in _SLOW_SHAPES]
    searched = [
        rounded[0]
        for pair in possible
        if _shape(model, pair[0]) != "plane"
        and (rounded := [geom for geom in pair if _shape(model, geom) in _SLOW_OFF_A_PLANE])
    ]
    if len(searched) * _DOFS_PER_SEARCHED_PAIR > model.nv:
        slow += searched
    if slow:
        return (
            f"MJX is slow to collide {_described(model, slow[0])}. Let planes, spheres and "
            "capsules collide in its place."
        )
    if len(pairs) > _MOST_PAIRS:
        return (
            f"MJX would test {len(pairs)} pairs of geoms in every step. Keep at most "
            f"{_MOST_PAIRS}, with contype and conaffinity."
        )
    return None


def without_each_feature(model: mujoco.MjModel) -> Iterator[tuple[str, mujoco.MjModel]]:
    """Copies that lack one of the suspect features that the model has, and last all of them."""
    present = {
        name: fields
        for name, fields in _FEATURES.items()
        if any(np.any(operator.attrgetter(field)(model)) for field in fields)
    }
    together = {" and ".join(present): sum(present.values(), ())} if len(present) > 1 else {}
    for name, fields in (present | together).items():
        without = copy.copy(model)
        for field in fields:
            setattr(without.opt if "." in field else without, field.removeprefix("opt."), 0)
        yield name, without


def by_symptom(model: mujoco.MjModel, column: int, name: str) -> str:
    if column >= model.nv + model.na:
        return f"the sensor {name!r} reads differently in MJX. Remove or replace it."
    part = "joint" if column < model.nv else "actuator"
    integrator = mujoco.mjtIntegrator(model.opt.integrator).name.removeprefix("mjINT_").lower()
    return (
        f"the {part} {name!r} moves differently in MJX. Try simpler actuators, contacts or solver "
        f"options there, or another integrator than {integrator}."
    )
