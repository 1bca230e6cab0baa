"""What every body offers, whichever simulator steps it."""

import abc
import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import mujoco
from jaxtyping import Array, Float

from ctrnn_synergies.bodies.naming import names_of, parts_of


class BodyState(NamedTuple):
    """A body at one moment, under MuJoCo's names.

    They are `qpos`, `qvel`, `act`, `qacc_warmstart` and `sensordata`. `derived` holds further
    arrays that a task reads, and `internal` is the simulator's own.
    """

    qpos: Float[Array, " position"]
    qvel: Float[Array, " dof"]
    act: Float[Array, " activation"]
    qacc_warmstart: Float[Array, " dof"]
    sensordata: Float[Array, " reading"]
    # Further arrays of `MjData`, such as `xpos`. A simulator keeps those up that the start names.
    derived: Mapping[str, Array] = {}
    # Whatever else the simulator carries between steps, such as its clock and its delay lines.
    internal: Any = None

    @classmethod
    def of(cls, arrays: Iterable[Any], **others: Any) -> "BodyState":
        """From the five arrays that every state has."""
        return cls(**dict(zip(CORE_FIELDS, arrays, strict=True)), **others)


CORE_FIELDS = BodyState._fields[:5]
Reader = Callable[[BodyState], Array]


class Body(abc.ABC):
    """A MuJoCo model with named sensors and motors. `Mjcf` serves most models as they are.

    Subclass this under `@settings`, and give it a `model`, to compute sensors or controls of your
    own, or to make some of the model's numbers into settings, which are then `body.*`.
    """

    # Skips the comparison of MJX with C MuJoCo. It counts only in the class that defines `model`.
    is_same_in_mjx: ClassVar[bool] = False

    # MuJoCo's default of 1e-8 is below float32's rounding: the solver would only spin on noise.
    float32_tolerance: ClassVar[float] = 1e-6
    # Once a gain in cost is below float32's rounding, MJX's line search bisects noise for some
    # twenty steps. A body may shorten it, if that is measured to change no result. The Newton
    # iterations around it still run to tolerance.
    float32_line_search_steps: ClassVar[int | None] = None
    # That happens whenever the warm start is nearly right. An acceleration that is added to it, by
    # degree of freedom, makes the gain show, so that Newton's exact step is taken at once. It only
    # moves the solver's first guess. It must be measured too: a large one crosses a friction limit.
    float32_warm_start_offsets: ClassVar[Mapping[int, float]] = {}

    @property
    @abc.abstractmethod
    def model(self) -> mujoco.MjModel:
        """The compiled model. It is asked for often, so compile it once."""

    def model_numbers(self) -> dict[str, Array]:
        """Arrays that replace the model's own, by `MjModel` field name."""
        return {}

    def array(self, field: str) -> Array:
        """From a copy: JAX 0.12 confuses an array's types if it sees it with and without x64."""
        return jnp.array(getattr(self.model, field).copy())

    def model_with_numbers(self) -> mujoco.MjModel:
        """A copy of the model with `model_numbers` in place, for calling MuJoCo directly."""
        model = copy.copy(self.model)
        for field, values in self.model_numbers().items():
            getattr(model, field)[:] = values
        return model

    @property
    def timestep(self) -> float:
        return float(self.model.opt.timestep)

    @property
    def motors(self) -> tuple[str, ...]:
        """The actuators' names, which are the signals that drive them."""
        actuators = zip(names_of(self.model, "actuator"), self.model.actuator_ctrlnum, strict=True)
        return tuple(part for name, count in actuators for part in parts_of(name, count))

    @property
    def commands(self) -> tuple[str, ...]:
        """The signals that `controls` reads, if they are not just the `motors`."""
        return self.motors

    def controls(self, state: BodyState, signals: Mapping[str, Any]) -> Float[Array, " motor"]:
        """What the actuators get. By default that is the signal of each one's name."""
        return jnp.array([signals.get(motor, 0.0) for motor in self.motors], float)

    def at_rest(self, qpos: Float[Array, " position"]) -> BodyState:
        sizes = self.model.nv, self.model.na, self.model.nv, self.model.nsensordata
        return BodyState.of([jnp.asarray(qpos, float), *map(jnp.zeros, sizes)])

    def sensors(self, state: BodyState) -> dict[str, Array]:
        """What the body can tell a controller, by signal name."""
        return {}

    def reader_of(self, name: str) -> Reader | None:
        """How to work out a signal that is not among the `sensors`, if the body has it."""
        return None
