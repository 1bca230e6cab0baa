"""Step a body with C MuJoCo, from inside JAX, so that checking a result reuses the task's code."""

import copy
import ctypes
import functools
import itertools
import threading
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, Float
from mujoco.batch import Batch

from ctrnn_synergies.bodies.body import Body, BodyState

_stepping = threading.Lock()  # a batch must not be used from two threads
_thread = threading.local()


def step(body: Body, state: BodyState, controls: Float[Array, " motor"]) -> BodyState:
    """The state one time step later, on the CPU. Under `vmap`, all simulations step as a batch."""
    numbers = {name: x for name, x in body.model_numbers().items() if x.size}
    packed = jnp.concatenate([*state, controls, *map(jnp.ravel, numbers.values())])
    ends = np.cumsum([len(x) for x in state])
    # `pure_callback` wraps every buffer as a JAX array, which takes longer than an arm's step.
    after = buffer_callback(
        functools.partial(_step_buffers, body.model, tuple(numbers)),
        jax.ShapeDtypeStruct((ends[-1],), packed.dtype),
        vmap_method="expand_dims",
    )(packed)
    return BodyState(*jnp.split(after, ends[:-1]))


def _step_buffers(
    model: mujoco.MjModel, fields: tuple[str, ...], _context: Any, after: Any, packed: Any
) -> None:
    # Python would build and drop a state for XLA's thread in every call, which takes longer than
    # the step. One unmatched hold keeps it, as pybind11's `gil_scoped_acquire::inc_ref` does.
    if not hasattr(_thread, "hold"):
        _thread.hold = ctypes.pythonapi.PyGILState_Ensure()
    rows, after = (np.asarray(x).reshape(-1, x.shape[-1]) for x in (packed, after))
    with _stepping:
        _simulations(model, fields, len(rows)).step(rows, after)


class _Simulations:
    """A batch, with a live view for each group of the columns that `step` packs."""

    def __init__(self, model: mujoco.MjModel, fields: tuple[str, ...], size: int) -> None:
        model, blank = copy.copy(model), mujoco.MjData(model)
        # A diverged simulation must stay diverged, not restart.
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
        self.batch = Batch(model, size)
        names = [name for name in (*BodyState._fields, "ctrl") if getattr(blank, name).size]
        views = [*map(self.batch.bind, names), *map(self.batch.expand, fields)]
        edges = itertools.pairwise(itertools.accumulate((x[0].size for x in views), initial=0))
        columns = [(view, slice(*ends)) for view, ends in zip(views, edges, strict=True)]
        # Sensor readings only come out.
        self.inputs = [(view, where) for view, where in columns if view.flags.writeable]
        self.outputs = views[: sum(name in BodyState._fields for name in names)]

    def step(self, rows: np.ndarray, after: np.ndarray) -> None:
        for view, where in self.inputs:
            view[...] = rows[:, where].reshape(view.shape)
        # MuJoCo would replace bad values with zeros and write a log file about it.
        sound = abs(rows).max(axis=1) < mujoco.mjMAXVAL
        self.batch.step(sound)
        np.concatenate(self.outputs, axis=1, out=after)
        after[~sound] = np.nan


_simulations = functools.lru_cache(maxsize=8)(_Simulations)
