"""The signals of any model: joints and sensors, and on request bodies, sites and contacts."""

import functools
import re

import jax.numpy as jnp
import mujoco
import numpy as np
from jaxtyping import Array

from ctrnn_synergies.bodies.body import CORE_FIELDS, BodyState, Reader
from ctrnn_synergies.bodies.naming import apart_from, names_of, parts_of
from ctrnn_synergies.errors import InputError

# The arrays of `MjData` that both simulators can keep up, as the signals `data.NAME`.
DERIVED_FIELDS = (
    "xpos", "xquat", "xmat", "xipos", "site_xpos", "geom_xpos", "subtree_com", "cinert", "cvel",
    "cfrc_ext", "qfrc_actuator", "qfrc_constraint", "actuator_force", "geom_contact",
)  # fmt: skip
# For each ending of a signal's name: the kind of part that it follows, and the array that has it.
_BY_PART = {
    "body_position": ("body", "xpos"),
    "body_orientation": ("body", "xquat"),
    "body_contact": ("body", "geom_contact"),
    "geom_contact": ("geom", "geom_contact"),
    "site_position": ("site", "site_xpos"),
}
ON_REQUEST = (*(f"{kind.upper()}.{x}" for x, (kind, _) in _BY_PART.items()), "data.FIELD")


def blank_derived(model: mujoco.MjModel, field: str) -> Array:
    is_contact = field == "geom_contact"
    return jnp.zeros(model.ngeom if is_contact else getattr(mujoco.MjData(model), field).shape)


def joint_slices(model: mujoco.MjModel) -> dict[str, tuple[str, slice]]:
    """Where `JOINT.position` and `JOINT.velocity` lie in the state."""
    places = {}
    for number, name in enumerate(names_of(model, "joint")):
        joint = model.joint(number)
        for ending, field, first, size in (
            ("position", "qpos", joint.qposadr[0], len(joint.qpos0)),
            ("velocity", "qvel", joint.dofadr[0], len(joint.damping)),
        ):
            places[f"{name}.{ending}"] = field, slice(first, first + size)
    return places


def sensor_names(model: mujoco.MjModel) -> dict[str, str]:
    """Each sensor's signal, by its name. That is `NAME.sensor` where `NAME` is taken."""
    own = names_of(model, "sensor")
    taken = {"time", *names_of(model, "actuator"), *joint_slices(model)}
    return {x: apart_from({*taken, *own}, x, ".sensor") if x in taken else x for x in own}


def _slices(model: mujoco.MjModel) -> dict[str, tuple[str, slice]]:
    places = joint_slices(model)
    for number, name in enumerate(sensor_names(model).values()):
        first = model.sensor_adr[number]
        places[name] = "sensordata", slice(first, first + model.sensor_dim[number])
    return places


def plain_signals(model: mujoco.MjModel, state: BodyState) -> dict[str, Array]:
    """Each number of every joint and sensor."""
    return {
        part: getattr(state, field)[place]
        for name, (field, where) in _slices(model).items()
        for place, part in enumerate(parts_of(name, where.stop - where.start), where.start)
    }


def reader_of(model: mujoco.MjModel, name: str) -> Reader | None:
    """For a whole vector, or with `[i]` for one number of it."""
    if match := re.fullmatch(r"(.+)\[(\d+)\]", name):
        whole = reader_of(model, match[1])
        return whole and functools.partial(_part, name, whole, int(match[2]))
    owner, _, ending = name.rpartition(".")
    if owner == "data" and ending in (*CORE_FIELDS, *DERIVED_FIELDS):
        return lambda state: (
            getattr(state, ending) if ending in CORE_FIELDS else state.derived[ending]
        )
    kind, field = _BY_PART.get(ending, ("", ""))
    if kind and owner in (owners := names_of(model, kind)):
        geoms = np.flatnonzero(model.geom_bodyid == owners.index(owner))
        if ending == "body_contact":
            return lambda state: state.derived[field][geoms].max(initial=0)
        return lambda state: state.derived[field][owners.index(owner)]
    if place := _slices(model).get(name):
        return lambda state: getattr(state, place[0])[place[1]]
    return None


def _part(name: str, whole: Reader, place: int, state: BodyState) -> Array:
    values = whole(state).ravel()
    if place >= len(values):  # JAX would give the last
        raise InputError(
            f"There is no signal {name!r}: its parts count from 0 to {len(values) - 1}."
        )
    return values[place]
