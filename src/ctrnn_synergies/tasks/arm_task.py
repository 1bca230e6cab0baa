"""What the arm's tasks share: the body, the sensors, and the modules around the evolving one."""

import abc
import dataclasses
from typing import Annotated, Any, Literal

import pydantic
from jaxtyping import Array, ArrayLike, Float

from ctrnn_synergies.bodies.arm import Arm, Point
from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller, Module
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.wiring import Wiring
from ctrnn_synergies.rollout.noise import NO_NOISE, Noise
from ctrnn_synergies.tasks.workspace import Starts

Direction = Literal["up", "down", "left", "right"]
DIRECTIONS: dict[Direction, tuple[float, float]] = {
    "up": (0.0, 1.0),
    "down": (0.0, -1.0),
    "left": (-1.0, 0.0),
    "right": (1.0, 0.0),
}
# Each synergy is a module that answers the signal of its own name.
SYNERGIES = ("position", *DIRECTIONS)

HiddenNeurons = Annotated[int, pydantic.Field(ge=1, le=1000)]


@settings
class ArmTask(abc.ABC):
    body: Arm = Arm()
    starts: Starts = Starts()
    network: Encoding = Encoding()
    noise: Noise = NO_NOISE
    hidden_neurons: HiddenNeurons = static(6)
    # Trained modules that run beside the task's own, frozen unless they are named in `thawed`.
    attached: dict[str, Module] = dataclasses.field(default_factory=dict, metadata={"hidden": True})
    thawed: tuple[str, ...] = static(())

    @property
    @abc.abstractmethod
    def own_modules(self) -> dict[str, Wiring]:
        """The wiring of what the task evolves, by module name."""

    @abc.abstractmethod
    def showcase(self) -> Any:
        """A batch of trials for a picture."""

    @abc.abstractmethod
    def wanted_path(self, trial: Any) -> Float[Array, "point 2"]:
        """What the pen should draw in one trial, for a picture."""

    def check(self) -> None:
        for name in self.thawed:
            if name not in self.attached:
                raise InputError(f"thawed names {name!r}, but no such module is attached.")
        for name in self.own_modules.keys() & self.attached.keys():
            raise InputError(f"This task evolves {name!r}, so that module cannot be attached too.")

    @property
    def controller(self) -> Controller:
        others = {n: m.thawed() if n in self.thawed else m for n, m in self.attached.items()}
        own = {n: Module(wiring=w, encoding=self.network) for n, w in self.own_modules.items()}
        return Controller(modules=others | own)

    def first_modules(self) -> dict[str, Module]:
        """A search starts with the thawed modules as they were attached."""
        return {name: self.attached[name] for name in self.thawed}

    def shaping_stages(self) -> list[dict[str, Any]]:
        """Incremental shaping: starts spread from a small patch, further on each success."""
        patch = {"min_radius": 1.8, "max_radius": 2.2, "min_angle": 35.0, "max_angle": 55.0}

        def widened(share: float) -> dict[str, float]:
            whole = {name: getattr(self.starts, name) for name in patch}
            return {f"starts.{name}": x + share * (whole[name] - x) for name, x in patch.items()}

        return [{"set": widened(n / 4), "success": 0.8, "patience": 5} for n in range(4)]

    def changed_settings(self) -> dict[str, Any]:
        """A change for evolved controllers to adapt to: an arm that is harder to move."""
        body = self.body
        return {
            "body.damping": 1.5 * body.damping,
            "body.joint_friction": 1.5 * body.joint_friction,
        }

    def sensors(
        self, state: BodyState, target: Point, **signals: ArrayLike
    ) -> dict[str, ArrayLike]:
        """S1 to S5, and each synergy's signal: as given here, or else off."""
        return {
            **self.body.sensors(state),
            **self.body.target_sensors(state, target),
            **dict.fromkeys(SYNERGIES, 0.0),
            **signals,
        }
