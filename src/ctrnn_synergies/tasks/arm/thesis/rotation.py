"""The thesis's test of its friction model: turn the world, and see whether the strokes turn too."""

import dataclasses
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import Real, settings
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.tasks.arm.body import Arm
from ctrnn_synergies.tasks.arm.pen_paths import trace_pen
from ctrnn_synergies.tasks.arm.stroke import Stroke, StrokeTally, StrokeTrial
from ctrnn_synergies.tasks.arm.thesis.module_sets import Setup

TURN = np.pi / 4


@settings
class TurnedStroke(Stroke):
    """The arm starts turned about its shoulder, and its shoulder sensor does not know."""

    turn: Real = 0.0

    def start(self, trial: StrokeTrial) -> tuple[BodyState, StrokeTally]:
        return super().start(trial._replace(posture=trial.posture + jnp.array([self.turn, 0])))

    def sense(
        self, trial: StrokeTrial, step: Array, state: BodyState, tally: StrokeTally
    ) -> Signals:
        sensors = super().sense(trial, step, state, tally)
        return {**sensors, "shoulder_angle": sensors["shoulder_angle"] - self.turn}


class Comparison(NamedTuple):
    straight: Float[np.ndarray, "trial step 2"]
    turned_back: Float[np.ndarray, "trial step 2"]

    @property
    def difference(self) -> float:
        """The mean distance between the strokes' ends. Isotropic friction gives 0."""
        return float(np.linalg.norm(self.straight - self.turned_back, axis=-1)[:, -1].mean())


def compare_frictions(setup: Setup) -> dict[str, Comparison]:
    bodies: dict[str, dict[str, Any]] = {
        "pyramidal friction": {"pen_contact": True, "friction_cone": "pyramidal"},
        "elliptic friction": {"pen_contact": True, "friction_cone": "elliptic"},
        "no pen friction": {"pen_contact": False},
    }
    return {
        name: _compare(setup, dataclasses.replace(setup.task.body, **changes))
        for name, changes in bodies.items()
    }


def _compare(setup: Setup, body: Arm) -> Comparison:
    straight, turned = (
        trace_pen(
            TurnedStroke(direction=setup.task.direction, body=body, turn=turn), setup.controller
        )
        for turn in (0.0, TURN)
    )
    rotation = np.array([[np.cos(TURN), -np.sin(TURN)], [np.sin(TURN), np.cos(TURN)]])
    return Comparison(straight.hand, turned.hand @ rotation)
