"""Step a body with MJX."""

import contextlib
import copy
import functools
import io
import warnings
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, ArrayLike, Float

from ctrnn_synergies import devices
from ctrnn_synergies.bodies.body import CORE_FIELDS, Body, BodyState
from ctrnn_synergies.bodies.snapshot import Snapshot, snapshot
from ctrnn_synergies.errors import InputError

with contextlib.redirect_stdout(io.StringIO()):  # MJX announces that Warp is missing
    from mujoco import mjx
    from mujoco.mjx._src import collision_driver
    from mujoco.mjx._src.solver import Context as SolverContext

# Under `jax.checkpoint`, save the value of this name so that gradients need no second solve.
SOLUTION = "constraint_solution"

# These only report, or only save time.
_IDLE_FLAGS = sum(
    int(getattr(mujoco.mjtEnableBit, f"mjENBL_{name}")) for name in ("ENERGY", "FWDINV", "SLEEP")
)
_NO_CONTACTS = int(mujoco.mjtDisableBit.mjDSBL_CONTACT) | int(
    mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
)
_KINEMATIC = {"xpos", "xquat", "xmat", "xipos", "site_xpos", "geom_xpos", "subtree_com", "cinert"}


def colliding_pairs(model: mujoco.MjModel) -> list[tuple[int, int]]:
    """The geoms that MJX tests against each other in every step."""
    if model.opt.disableflags & _NO_CONTACTS:
        return []
    return [(first, second) for first, second, _ in collision_driver.geom_pairs(model)]


def can_collide(model: mujoco.MjModel, first: int, second: int) -> bool:
    return collision_driver.has_collision_fn(*model.geom_type[[first, second]])


@functools.lru_cache(maxsize=32)
def _on_device(
    known: Snapshot, tolerance: float, line_search_steps: int | None, x64: bool
) -> tuple[Any, Any]:
    model = copy.copy(known.model)
    model.opt.enableflags &= ~_IDLE_FLAGS
    if model.opt.disableflags & _NO_CONTACTS:  # MJX would still refuse shapes that cannot collide
        model.geom_contype = model.geom_conaffinity = 0
        model.body_contype = model.body_conaffinity = 0
    if model.opt.solver == mujoco.mjtSolver.mjSOL_PGS:  # both converge on the same forces
        model.opt.solver = mujoco.mjtSolver.mjSOL_NEWTON
    if not x64:
        model.opt.tolerance = max(model.opt.tolerance, tolerance)
        model.opt.ls_iterations = min(model.opt.ls_iterations, line_search_steps or np.inf)
    with jax.ensure_compile_time_eval():
        # MJX's own choice is the first device of all, which may belong to another host.
        options = {"impl": "jax", "device": jax.local_devices()[0]}
        return mjx.put_model(model, **options), mjx.make_data(model, **options)


@contextlib.contextmanager
def _mjx_inputs(body: Body, state: BodyState, controls: Array) -> Iterator[tuple[Any, Any]]:
    limits = body.float32_tolerance, body.float32_line_search_steps, jax.enable_x64.value
    model, data = _on_device(snapshot(body.model), *limits)
    values = {name: getattr(state, name) for name in CORE_FIELDS}
    values |= {} if state.internal is None else {"time": state.internal}
    with devices.full_precision(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning, module="mujoco")
        yield model.replace(**body.model_numbers()), data.replace(ctrl=controls, **values)


def _derived(model: Any, data: Any, name: str) -> Array:
    if name == "geom_contact":
        contact = data._impl.contact
        closed = (contact.dist < contact.includemargin)[:, None, None]
        return (closed & (contact.geom[..., None] == jnp.arange(model.ngeom))).any((0, 1)) * 1.0
    if name == "cfrc_ext":
        data = mjx.rne_postconstraint(model, data)
    return getattr(data._impl if hasattr(data._impl, name) else data, name)


def _state_of(model: Any, data: Any, like: BodyState) -> BodyState:
    derived = {
        name: _derived(model, data, name).reshape(x.shape) for name, x in like.derived.items()
    }
    time = None if like.internal is None else data.time
    return BodyState.of(
        (getattr(data, name) for name in CORE_FIELDS), derived=derived, internal=time
    )


def contacts(body: Body, state: BodyState) -> tuple[Array, Array, Array]:
    """Of every possible contact: whether it is closed, its place, and its frame."""
    with _mjx_inputs(body, state, jnp.zeros(body.model.nu)) as (model, data):
        contact = mjx.collision(model, mjx.kinematics(model, data))._impl.contact
        return contact.dist < contact.includemargin, contact.pos, contact.frame


def start(body: Body, state: BodyState) -> BodyState:
    """The state with its derived arrays filled in, and with a clock if a sensor reads one."""
    if mujoco.mjtSensor.mjSENS_CLOCK in body.model.sensor_type:
        state = state._replace(internal=jnp.zeros(()))
    wanted = {name: x for name, x in state.derived.items() if name != "cfrc_ext"}
    if not wanted:
        return state
    with _mjx_inputs(body, state, jnp.zeros(body.model.nu)) as (model, data):
        if wanted.keys() <= _KINEMATIC:  # far quicker to trace
            data = mjx.com_pos(model, mjx.kinematics(model, data))
        else:
            data = mjx.forward(model, data)
        filled = _state_of(model, data, state._replace(derived=wanted)).derived
    return state._replace(derived={**state.derived, **filled})


def advance(
    body: Body, state: BodyState, controls: Float[Array, " motor"], count: int, needed: ArrayLike
) -> BodyState:
    """The state `count` time steps later. Lanes go in step, so it is always computed."""
    if count == 1:
        return step(body, state, controls)
    return jax.lax.fori_loop(0, count, lambda _, now: step(body, now, controls), state)


@jax.custom_jvp
def step(body: Body, state: BodyState, controls: Float[Array, " motor"]) -> BodyState:
    """The state one time step later."""
    guess = state.qacc_warmstart
    for dof, offset in body.float32_warm_start_offsets.items():
        guess = guess.at[dof].add(offset)
    with _mjx_inputs(body, state._replace(qacc_warmstart=guess), controls) as (model, data):
        return _state_of(model, mjx.step(model, data), state)


@step.defjvp
def _step_jvp(primals: Any, tangents: Any) -> tuple[BodyState, BodyState]:
    """Differentiate the solver's solution, not its iterations (the implicit function theorem)."""
    after = step(*primals)
    solution = checkpoint_name(jax.lax.stop_gradient(after.qacc_warmstart), SOLUTION)
    linearised = functools.partial(_step_from_solution, solution)
    return after, jax.jvp(linearised, primals, tangents)[1]


def _step_from_solution(solution: Array, body: Body, state: BodyState, controls: Array) -> Any:
    """A step with one Newton iteration from the known solution: same value, same derivative."""
    with _mjx_inputs(body, state, controls) as (model, data):
        if model.opt.integrator == mjx.IntegratorType.RK4:
            raise InputError("Gradients need the Euler or implicitfast integrator, not RK4.")
        for stage in (
            *(mjx.fwd_position, mjx.sensor_pos, mjx.fwd_velocity, mjx.sensor_vel),
            *(mjx.fwd_actuation, mjx.fwd_acceleration),
        ):
            data = stage(model, data)
        qacc = data.qacc_smooth
        if data._impl.nefc:
            newton = model.tree_replace({"opt.solver": mjx.SolverType.NEWTON})
            qacc = solution - SolverContext.create(newton, data.replace(qacc=solution)).Mgrad
            forces = SolverContext.create(model, data.replace(qacc=qacc), grad=False).efc_force
            data = data.tree_replace({"_impl.efc_force": forces})  # for touch and force sensors
        force = mjx.mul_m(model, data, qacc) - data.qfrc_smooth
        data = mjx.sensor_acc(model, data.replace(qacc=qacc, qfrc_constraint=force))
        integrate = mjx.euler if model.opt.integrator == mjx.IntegratorType.EULER else mjx.implicit
        after = _state_of(model, integrate(model, data), state)
        return after._replace(qacc_warmstart=jnp.zeros_like(solution))
