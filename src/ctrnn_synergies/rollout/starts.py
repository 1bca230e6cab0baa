"""First states for any model: a keyframe or the default pose, with random offsets."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from ctrnn_synergies.bodies.body import CORE_FIELDS, Body, BodyState
from ctrnn_synergies.bodies.naming import names_of
from ctrnn_synergies.errors import InputError


def posed(body: Body, keyframe: str) -> BodyState:
    model = body.model
    if not keyframe:
        return body.at_rest(body.array("qpos0"))
    if keyframe not in (keys := names_of(model, "key")):
        raise InputError(
            f"The model has no keyframe {keyframe!r}. It has: {', '.join(keys) or 'none'}."
        )
    key, mocaps = model.key(keys.index(keyframe)), model.body_mocapid >= 0
    usual = np.r_[model.body_pos[mocaps].ravel(), model.body_quat[mocaps].ravel()]
    if not np.allclose(np.r_[key.mpos, key.mquat], usual):
        raise InputError(
            f"The keyframe {keyframe!r} moves a mocap body. Give that body its place in the MJCF."
        )
    qpos, qvel, act = (jnp.array(x.copy()) for x in (key.qpos, key.qvel, key.act))
    return body.at_rest(qpos)._replace(qvel=qvel, act=act)


def disturbed(
    body: Body,
    state: BodyState,
    offset_key: PRNGKeyArray,
    offset: ArrayLike,
    speed_key: PRNGKeyArray,
    speed: ArrayLike,
) -> BodyState:
    """Each degree of freedom is moved by up to `offset`, and sped up by up to `speed`."""
    model, qpos = body.model, state.qpos
    moves, kicks = (
        size * jax.random.uniform(key, (model.nv,), float, -1, 1)
        for key, size in ((offset_key, offset), (speed_key, speed))
    )
    places: list[int] = []
    dofs: list[int] = []
    for joint in map(model.joint, range(model.njnt)):
        place, dof, size = joint.qposadr[0], joint.dofadr[0], len(joint.qpos0)
        straight = size if size == 1 else size - 4  # the rest is a quaternion
        places += range(place, place + straight)
        dofs += range(dof, dof + straight)
        if size > 1:
            where = slice(place + straight, place + size)
            qpos = qpos.at[where].set(_turned(qpos[where], moves[dof + straight :][:3]))
    qpos = qpos.at[np.array(places, int)].add(moves[np.array(dofs, int)])
    return state._replace(qpos=qpos, qvel=state.qvel + kicks)


def _turned(quaternion: Array, turn: Array) -> Array:
    half = jnp.linalg.norm(turn) / 2
    (w, v), (a, b) = (
        (quaternion[0], quaternion[1:]),
        (jnp.cos(half), turn / 2 * jnp.sinc(half / jnp.pi)),
    )
    return jnp.hstack([w * a - jnp.sum(v * b), w * b + a * v + jnp.cross(v, b)])


def like(usual: BodyState, own: BodyState) -> BodyState:
    """A user's first state, as float arrays of the right sizes."""
    if not isinstance(own, BodyState):
        raise InputError("initial_state must return a state, such as state._replace(qpos=...).")
    arrays = {name: jnp.asarray(getattr(own, name), float) for name in CORE_FIELDS}
    for name, array in arrays.items():
        if array.shape != (wanted := getattr(usual, name).shape):
            raise InputError(f"initial_state gives {name} the shape {array.shape}, not {wanted}.")
    return BodyState.of(arrays.values())
