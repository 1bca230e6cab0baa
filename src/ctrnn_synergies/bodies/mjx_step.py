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
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float

from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.errors import InputError

with contextlib.redirect_stdout(io.StringIO()):  # MJX announces that Warp is missing
    from mujoco import mjx
    from mujoco.mjx._src import collision_driver
    from mujoco.mjx._src.solver import Context as SolverContext

# Under `jax.checkpoint`, save the value of this name so that gradients need no second solve.
SOLUTION = "constraint_solution"


def require_runnable(model: mujoco.MjModel) -> None:
    """Refuse a model that MJX cannot step, naming the geoms or the feature."""

    def described(geom: int) -> str:
        kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        name, body = model.geom(geom).name, model.body(model.geom_bodyid[geom]).name
        return f"the {kind} {name!r}" if name else f"the {kind} number {geom} (in body {body!r})"

    for first, second, _ in collision_driver.geom_pairs(model):
        if not collision_driver.has_collision_fn(*model.geom_type[[first, second]]):
            raise InputError(
                f"MJX cannot collide {described(first)} with {described(second)}. Make one a "
                "capsule or a sphere, or keep them apart with contype and conaffinity."
            )
    try:
        _on_device(model, Body.float32_tolerance, None, jax.enable_x64.value)
    except NotImplementedError as error:
        raise InputError(
            f"MJX lacks a feature of this model: {error} Remove or replace it in the MJCF."
        ) from None


@functools.lru_cache(maxsize=32)
def _on_device(
    model: mujoco.MjModel, tolerance: float, line_search_steps: int | None, x64: bool
) -> tuple[Any, Any]:
    if not x64:
        model = copy.copy(model)
        model.opt.tolerance = max(model.opt.tolerance, tolerance)
        model.opt.ls_iterations = line_search_steps or model.opt.ls_iterations
    with jax.ensure_compile_time_eval():
        # MJX's own choice is the first device of all, which may belong to another host.
        options = {"impl": "jax", "device": jax.local_devices()[0]}
        return mjx.put_model(model, **options), mjx.make_data(model, **options)


@contextlib.contextmanager
def _mjx_inputs(body: Body, state: BodyState, controls: Array) -> Iterator[tuple[Any, Any]]:
    model, data = _on_device(
        body.model, body.float32_tolerance, body.float32_line_search_steps, jax.enable_x64.value
    )
    # The default precision of products is TF32 on recent GPUs.
    with jax.default_matmul_precision("highest"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning, module="mujoco")
        yield model.replace(**body.model_numbers()), data.replace(ctrl=controls, **state._asdict())


def _state_of(data: Any) -> BodyState:
    return BodyState(*(getattr(data, name) for name in BodyState._fields))


@jax.custom_jvp
def step(body: Body, state: BodyState, controls: Float[Array, " motor"]) -> BodyState:
    """The state one time step later."""
    guess = state.qacc_warmstart
    for dof, offset in body.float32_warm_start_offsets.items():
        guess = guess.at[dof].add(offset)
    with _mjx_inputs(body, state._replace(qacc_warmstart=guess), controls) as (model, data):
        return _state_of(mjx.step(model, data))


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
        after = _state_of(integrate(model, data))
        return after._replace(qacc_warmstart=jnp.zeros_like(solution))
