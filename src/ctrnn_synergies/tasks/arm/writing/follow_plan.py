"""Planned writing: a motor plan signals the frozen synergies, and every torque is theirs."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import NonNegative, part, settings
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.rollout import Score, Task
from ctrnn_synergies.tasks.arm.body import FULL_SPEED, Arm, Point
from ctrnn_synergies.tasks.arm.task import DIRECTIONS
from ctrnn_synergies.tasks.arm.writing.motor_plan import Plan

_STRONGEST_SIGNAL = 1.5


class WritingTrial(NamedTuple):
    plan: Plan
    steps: Int[Array, ""]


@settings
class PlannedWriting(Task):
    """The one trial is the given plan. Nothing evolves here: the synergies are all attached."""

    body: Arm = Arm()
    trial: WritingTrial | None = part(None, hidden=True)
    # The plan watches the pen, and adds these times its error in place and in speed to the signals.
    place_gain: NonNegative = 9.0
    speed_gain: NonNegative = 0.2

    @property
    def controller(self) -> Controller:
        return Controller(modules={})

    @property
    def longest_trial(self) -> int:
        return len(self.trial.plan.point) if self.trial else 0

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> WritingTrial | None:
        return self.trial

    def start(self, trial: WritingTrial) -> tuple[BodyState, tuple[Point, Point]]:
        """The tally is the hand's place and velocity."""
        first = trial.plan.point[0]
        return self.body.resting_in(self.body.posture_at(first)), (first, jnp.zeros(2))

    def sense(
        self, trial: WritingTrial, step: Array, state: BodyState, tally: tuple[Point, Point]
    ) -> Signals:
        point, velocity, carrying, _, _ = (column[step] for column in trial.plan)
        hand, seen_velocity = tally
        correction = self.place_gain * (point - hand) + self.speed_gain * (velocity - seen_velocity)
        wanted = jnp.where(carrying, 0, velocity + correction)
        signals = {
            name: jnp.clip(jnp.sum(wanted * jnp.array(way)), 0, _STRONGEST_SIGNAL)
            for name, way in DIRECTIONS.items()
        }
        sensors = self.body.sensors(state) | self.body.target_sensors(state, point)
        return sensors | signals | {"position": carrying}

    def observe(
        self,
        trial: WritingTrial,
        step: Array,
        state: BodyState,
        signals: Signals,
        tally: tuple[Point, Point],
    ) -> tuple[Point, Point]:
        hand = self.body.hand(state)
        return hand, (hand - tally[0]) / (self.body.timestep * FULL_SPEED)

    def score(self, trial: WritingTrial, state: BodyState, tally: tuple[Point, Point]) -> Score:
        return Score(jnp.zeros(()), jnp.zeros(()), {})
