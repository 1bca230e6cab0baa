"""What the arm's tasks share: the body, the sensors, and the modules around the evolving one."""

import abc
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from jaxtyping import Array, ArrayLike, Float

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import settings, static
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.networks.wiring import Wiring
from ctrnn_synergies.rollout import Task
from ctrnn_synergies.tasks.arm.body import Arm, Point
from ctrnn_synergies.tasks.arm.workspace import Starts

Direction = Literal["up", "down", "left", "right"]
DIRECTIONS: dict[Direction, tuple[float, float]] = {
    "up": (0.0, 1.0),
    "down": (0.0, -1.0),
    "left": (-1.0, 0.0),
    "right": (1.0, 0.0),
}
# Each synergy is a module that answers the signal of its own name.
SYNERGIES = ("position", *DIRECTIONS)

PRESETS = Path(__file__).with_name("presets")

HiddenNeurons = Annotated[int, pydantic.Field(ge=1, le=1000)]


@settings
class ArmTask(Task):
    idle_signals = SYNERGIES
    body: Arm = Arm()
    starts: Starts = Starts()
    hidden_neurons: HiddenNeurons = static(6)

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

    @property
    def controller(self) -> Controller:
        own = {n: Module(wiring=w, encoding=self.network) for n, w in self.own_modules.items()}
        return Controller(modules=own)

    def save_pictures(
        self, controller: Controller, scores: Mapping[str, Any] | None, title: str, folder: Path
    ) -> list[Path]:
        from ctrnn_synergies.plots import figures  # matplotlib is slow to import
        from ctrnn_synergies.tasks.arm import pen_paths

        return [
            figures.save(pen_paths.pen_picture(self, controller, title), folder / "strokes.png")
        ]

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
        """S1 to S5, and the signals given here. A synergy that gets none is off."""
        return {
            **self.body.sensors(state),
            **self.body.target_sensors(state, target),
            **signals,
        }
