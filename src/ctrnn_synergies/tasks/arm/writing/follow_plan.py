"""Planned writing: the plan says where the pen should be, and networks do the rest."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import part, settings, static
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.rollout import Score, Task
from ctrnn_synergies.tasks.arm import trace
from ctrnn_synergies.tasks.arm.body import Arm
from ctrnn_synergies.tasks.arm.task import DIRECTIONS
from ctrnn_synergies.tasks.arm.writing.motor_plan import Plan
from ctrnn_synergies.tasks.arm.writing.steering import velocity_at


class WritingTrial(NamedTuple):
    """A batch of one."""

    point: Float[Array, "step 2"]
    velocity: Float[Array, "step 2"]
    carrying: Bool[Array, " step"]
    steps: Int[Array, ""]

    @classmethod
    def of(cls, plan: Plan, rows: int, look_ahead: int) -> "WritingTrial":
        """With its last row repeated up to `rows`, and the velocity of so many steps later."""
        steps, last = np.arange(rows), len(plan.point) - 1
        velocity = velocity_at(lambda at: plan.point[at.clip(0, last)], steps + look_ahead)
        now = steps.clip(0, last)
        columns = plan.point[now], velocity, plan.carrying[now], np.int32(last + 1)
        return cls(*(x[None] for x in columns))


@settings
class PlannedWriting(Task):
    """The one trial is the given plan. Nothing evolves here: the modules are all attached."""

    body: Arm = Arm()
    trial: WritingTrial | None = part(None, hidden=True)
    # With no coordinator, the parts of the point's velocity are the four strokes' signals.
    is_blind: bool = static(False, hidden=True)

    @property
    def controller(self) -> Controller:
        return Controller(modules={})

    @property
    def longest_trial(self) -> int:
        return len(self.trial.point) if self.trial else 0

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> WritingTrial | None:
        return self.trial

    def start(self, trial: WritingTrial) -> tuple[BodyState, tuple[()]]:
        return self.body.resting_in(self.body.posture_at(trial.point[0]), pen_lifted=True), ()

    def sense(
        self, trial: WritingTrial, step: Array, state: BodyState, tally: tuple[()]
    ) -> Signals:
        point, velocity, carrying = (column[step] for column in trial[:3])
        if self.is_blind:
            signals: dict[str, Array] = {
                name: jnp.maximum(jnp.sum(velocity * jnp.array(way)), 0)
                for name, way in DIRECTIONS.items()
            }
        else:
            signals = trace.seen(point - self.body.hand(state), velocity)
        sensors = self.body.sensors(state) | self.body.target_sensors(state, point)
        return sensors | signals | {"position": carrying}

    def observe(
        self, trial: WritingTrial, step: Array, state: BodyState, signals: Signals, tally: tuple[()]
    ) -> tuple[()]:
        return tally

    def score(self, trial: WritingTrial, state: BodyState, tally: tuple[()]) -> Score:
        return Score(jnp.zeros(()), jnp.zeros(()), {})
