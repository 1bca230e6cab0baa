"""Step a body with C MuJoCo, from inside JAX, so that every engine runs the same task code.

All of a simulation's state travels with its `BodyState`, and none stays here between calls.
"""

import contextlib
import copy
import ctypes
import functools
import itertools
import threading
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, ArrayLike, Float
from mujoco.batch import Batch, SimulationError

from ctrnn_synergies.bodies.body import CORE_FIELDS, Body, BodyState
from ctrnn_synergies.bodies.snapshot import Snapshot, snapshot

# The rest of what a step changes. It travels as raw words, since float32 would upset the delays.
_INTERNAL_FIELDS = ("time", "history", "plugin_state", "plastic", "userdata")
# A batch does not hand these out, so they are read from each simulation in turn.
_READ_SINGLY = ("cfrc_ext", "geom_contact")
_NEEDS_OWN_DATA = int(mujoco.mjtEnableBit.mjENBL_SLEEP) | int(mujoco.mjtEnableBit.mjENBL_IPC)

_stepping = threading.Lock()  # a batch must not be used from two threads
_thread = threading.local()


class _Request(NamedTuple):
    known: Snapshot
    numbers: tuple[str, ...]  # the model's fields that differ between simulations
    derived: tuple[str, ...]


def start(body: Body, state: BodyState) -> BodyState:
    """The state with its derived arrays filled in, and with MuJoCo's internal state as new."""
    blank = mujoco.MjData(body.model)
    internal = np.concatenate([np.ravel(getattr(blank, name)) for name in _INTERNAL_FIELDS])
    state = state._replace(internal=jnp.asarray(internal.view(np.uint32)))
    if not state.derived:
        return state
    filled = advance(body, state, jnp.zeros(body.model.nu), 0, True)
    return state._replace(derived=filled.derived)


def advance(
    body: Body, state: BodyState, controls: Float[Array, " motor"], count: int, needed: ArrayLike
) -> BodyState:
    """The state `count` time steps later, or NaN if it is not needed. `vmap` makes a batch."""
    numbers = {name: x for name, x in body.model_numbers().items() if x.size}
    skip = jnp.where(needed, 0.0, jnp.nan)
    packed = jnp.hstack([*state[:4], controls, *map(jnp.ravel, numbers.values()), skip])
    request = _Request(snapshot(body.model), tuple(numbers), tuple(sorted(state.derived)))
    templates = [*state[:5], *(state.derived[name] for name in request.derived)]
    ends = np.cumsum([x.size for x in templates])
    shapes = (
        jax.ShapeDtypeStruct((ends[-1],), packed.dtype),
        jax.ShapeDtypeStruct(jnp.shape(state.internal), np.uint32),
    )
    in_place = functools.partial(_advance_buffers, request, count)

    def on_copies(*inputs: Any) -> list[np.ndarray]:
        outputs = [np.empty((*inputs[0].shape[:-1], *x.shape), x.dtype) for x in shapes]
        in_place(None, outputs, *inputs)
        return outputs

    # `pure_callback` wraps every buffer as a JAX array, which takes longer than an arm's step.
    after, internal = jax.lax.platform_dependent(
        packed,
        state.internal,
        cpu=buffer_callback(in_place, shapes, vmap_method="broadcast_all"),
        default=functools.partial(
            jax.pure_callback, on_copies, shapes, vmap_method="broadcast_all"
        ),
    )
    arrays = [
        x.reshape(y.shape) for x, y in zip(jnp.split(after, ends[:-1]), templates, strict=True)
    ]
    derived = dict(zip(request.derived, arrays[5:], strict=True))
    return BodyState.of(arrays[:5], derived=derived, internal=internal)


def _advance_buffers(
    request: _Request, count: int, _context: Any, outputs: Any, *inputs: Any
) -> None:
    # Python would build and drop a state for XLA's thread in every call, which takes longer than
    # the step. One unmatched hold keeps it, as pybind11's `gil_scoped_acquire::inc_ref` does.
    if not hasattr(_thread, "hold"):
        _thread.hold = ctypes.pythonapi.PyGILState_Ensure()
    rows, words, after, words_after = (
        np.asarray(x).reshape(-1, x.shape[-1]) for x in (*inputs, *outputs)
    )
    with _stepping:
        simulations = _simulations(request, len(rows))
        simulations.advance(
            count, rows, words.view(np.float64), after, words_after.view(np.float64)
        )


def _columns(views: list[np.ndarray]) -> list[tuple[np.ndarray, slice]]:
    edges = itertools.pairwise(itertools.accumulate((x[0].size for x in views), initial=0))
    return [(view, slice(*ends)) for view, ends in zip(views, edges, strict=True)]


class _Simulations:
    """A batch, with a live view for each group of the columns that `advance` packs."""

    def __init__(self, request: _Request, size: int) -> None:
        self.model = model = copy.copy(request.known.model)
        # A diverged simulation must stay diverged, not restart.
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
        self.data = mujoco.MjData(model)
        shapes = {"cfrc_ext": (size, 6 * model.nbody), "geom_contact": (size, model.ngeom)}
        self.singly = {
            name: np.zeros(shapes[name]) for name in _READ_SINGLY if name in request.derived
        }
        # Sleeping bodies, flexes and some plugins keep more in `MjData` than its state.
        self.has_hidden_state = bool(
            model.opt.enableflags & _NEEDS_OWN_DATA or model.nflex or model.nplugin
        )
        self.batch = Batch(model, size, persistent=self.has_hidden_state or bool(self.singly))
        given = self._bound((*CORE_FIELDS[:4], "ctrl"))
        self.inputs = _columns([*given, *map(self.batch.expand, request.numbers)])
        self.internal = _columns(self._bound(_INTERNAL_FIELDS))
        self.outputs = _columns(self._bound((*CORE_FIELDS, *request.derived)))

    def _bound(self, names: tuple[str, ...]) -> list[np.ndarray]:
        present = (x for x in names if x in self.singly or np.size(getattr(self.data, x)))
        return [self.singly[x] if x in self.singly else self.batch.bind(x) for x in present]

    def advance(
        self,
        count: int,
        rows: np.ndarray,
        internal: np.ndarray,
        after: np.ndarray,
        kept: np.ndarray,
    ) -> None:
        if self.has_hidden_state and (is_new := internal[:, 0] == 0).any():
            self.batch.reset(is_new)
        for columns, source in ((self.inputs, rows), (self.internal, internal)):
            for view, where in columns:
                view[...] = source[:, where].reshape(view.shape)
        # MuJoCo would replace bad values with zeros and write a log file about it.
        sound = np.einsum("ij->i", abs(rows)) < mujoco.mjMAXVAL  # far faster than `max` on rows
        chosen = None if sound.all() else sound  # a mask slows a small model by a twelfth
        with contextlib.suppress(SimulationError):  # the status names those that failed
            self.batch.step(chosen, count) if count else self.batch.forward(chosen)
        sound &= self.batch.status == 0
        for number in np.flatnonzero(sound) if self.singly else ():
            self._read(number, has_stepped=count > 0)
        for columns, target in ((self.outputs, after), (self.internal, kept)):
            for view, where in columns:
                target[:, where] = view.reshape(len(target), -1)
        after[~sound] = np.nan

    def _read(self, number: int, *, has_stepped: bool) -> None:
        data = self.batch.get_data(number, self.data)
        if "cfrc_ext" in self.singly:
            mujoco.mj_rnePostConstraint(self.model, data)
            self.singly["cfrc_ext"][number] = data.cfrc_ext.ravel() * has_stepped
        if "geom_contact" in self.singly:
            touching = data.contact.geom[data.contact.dist < data.contact.includemargin]
            self.singly["geom_contact"][number] = np.isin(np.arange(self.model.ngeom), touching)


_simulations = functools.lru_cache(maxsize=8)(_Simulations)
