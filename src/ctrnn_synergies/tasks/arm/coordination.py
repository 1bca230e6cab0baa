"""Stage two: a coordinator drives frozen synergies. This is what its tasks share."""

import abc
import dataclasses
from typing import Any, Literal

import jax
from jaxtyping import Array, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import Count, require_ordered, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.module import Module, Signals
from ctrnn_synergies.networks.wiring import Wiring, layered
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP
from ctrnn_synergies.tasks.arm.signal_timing import between
from ctrnn_synergies.tasks.arm.task import SYNERGIES, ArmTask

UNIT_STEPS = round(1 / LENGTH_PER_STEP)  # how long a full signal takes to draw length 1

Sense = Literal["shoulder_angle", "elbow_angle", "hand_x", "hand_y", "target_x", "target_y"]


@settings
class TrialLength:
    min_steps: Count
    max_steps: Count

    def check(self) -> None:
        require_ordered(self, "trials", "min_steps", "max_steps")

    def draw(self, key: PRNGKeyArray) -> Int[Array, ""]:
        return between(self.min_steps, self.max_steps, jax.random.uniform(key))


@settings
class Coordination(ArmTask):
    """The thesis's module C reads S1 and emits one signal for each of the five synergies.

    With `hand_coded` there is no coordinator, and a fixed script gives the signals.
    """

    network: Encoding = Encoding(max_time_constant=50.0)
    trials: TrialLength
    senses: tuple[Sense, ...] = static(())  # further inputs of the coordinator
    hand_coded: bool = static(False, hidden=True)

    @property
    @abc.abstractmethod
    def needs(self) -> tuple[str, ...]:
        """The synergies that must be attached."""

    @abc.abstractmethod
    def script(self, step: Array) -> Signals:
        """The hand-coded baseline's signals."""

    def check(self) -> None:
        if self.body.drive == "ideal":
            return
        for name in sorted(self.attached.keys() & SYNERGIES):
            emitted = {output.signal for output in self.attached[name].wiring.outputs}
            if absent := set(self.body.commands) - emitted:
                raise InputError(
                    f"Module {name!r} does not command {min(absent)}, so it was evolved for "
                    "another arm. Attach modules with the same body.joints and body.drive."
                )
        if missing := [name for name in self.needs if name not in self.attached]:
            raise InputError(
                f"This task coordinates {' and '.join(self.needs)}, and {missing[0]!r} is not "
                "attached. Add a run or a pretrained module that has it to the setting `attach`."
            )

    @property
    def own_modules(self) -> dict[str, Wiring]:
        wiring = layered(["target_distance", *self.senses], self.hidden_neurons, signals=SYNERGIES)
        return {} if self.hand_coded else {"coordinator": wiring}

    def modules_beside(self) -> dict[str, Module]:
        """Ideal synergies take the place of the attached ones."""
        idle = SYNERGIES if self.body.drive == "ideal" else ()
        return {name: module for name, module in self.attached.items() if name not in idle}

    def hand_coded_baseline(self, controller: Controller) -> tuple["Coordination", Controller]:
        if self.architecture == "monolithic":
            raise InputError("A monolith has no synergies that a script could signal.")
        own = self.module_name or "coordinator"
        synergies = {name: module for name, module in controller.modules.items() if name != own}
        task = dataclasses.replace(self, hand_coded=True, module_name="")
        return task, controller.with_modules(synergies)

    @property
    def longest_trial(self) -> int:
        return self.trials.max_steps

    def sense(self, trial: Any, step: Array, state: BodyState, tally: Any) -> Signals:
        return self.sensors(state, trial.target, **(self.script(step) if self.hand_coded else {}))
