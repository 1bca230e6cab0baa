"""A base for a user's own task: give it a body, a wiring and a reward."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import pydantic
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from ctrnn_synergies.bodies import signals as body_signals
from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.bodies.mjcf import Mjcf
from ctrnn_synergies.configuration import Count, NonNegative, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module, Signals
from ctrnn_synergies.networks.wiring import Wiring
from ctrnn_synergies.rollout import starts
from ctrnn_synergies.rollout.signals import PREVIOUS, DerivedOnDemand, SignalView
from ctrnn_synergies.rollout.task import Score, Task, with_entries

World = dict[str, Any]
Spread = Annotated[float, pydantic.Field(ge=0, lt=1)]


class RewardTrial(NamedTuple):
    world: World
    state: BodyState
    variation: dict[str, Array]  # this trial's own fields of the body
    steps: Int[Array, ""]


class Earnings(NamedTuple):
    reward: Any
    metrics: dict[str, Any]


class RewardTally(NamedTuple):
    world: World
    total: Earnings  # over the steps so far
    final: Earnings  # as if the latest step were the last
    is_over: Bool[Array, ""]
    requested: dict[str, None]  # the signals that `sense` must add to the usual ones


@settings
class RewardTask(Task):
    """A task from a `wiring`, a `body` and a `reward`. Subclass it under `@settings`.

        @settings
        class Balance(RewardTask):
            body = Mjcf.from_file("cart_pole.xml")
            wiring = layered(body.joint_signals, hidden=3, motors=body.motors)

            def reward(self, signals):
                return jnp.cos(signals["hinge.position"])

    Every method sees one set of named signals: the body's sensors, the controller's outputs, the
    entries of the world, and `time` in seconds. Any annotated field that you add is a setting,
    which can be swept and scheduled.

    A trial has up to `steps` steps, each with `frame_skip` steps of the physics. Fitness is their
    mean reward, or with `sum_rewards` the total, plus the `final_reward`. The body starts in its
    `keyframe`, disturbed by up to `start_offset` and `start_speed`. `mass_spread` and
    `friction_spread` vary it between trials, and switch on `varies_body`.
    """

    wiring: ClassVar[Wiring]
    _foreign_names: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("terminated", "done", "is_done", "is_terminal"), "ends_trial"),
        **dict.fromkeys(("max_episode_steps", "episode_length"), "steps"),
        **dict.fromkeys(("action_repeat", "n_frames", "n_substeps"), "frame_skip"),
    }
    defining_settings = ("frame_skip",)
    steps: Count = 500  # of the controller
    frame_skip: Annotated[int, pydantic.Field(ge=1, le=10_000)] = static(1)  # physics steps in each
    sum_rewards: bool = static(False)  # whether fitness and metrics are totals, and not means
    keyframe: str = static("")  # the start, in place of the model's `qpos0`
    # Each degree of freedom starts with up to this offset from that pose, and this speed.
    start_offset: NonNegative = 0.0
    start_speed: NonNegative = 0.0
    # In each trial, each body's mass and all contacts' friction differ by up to these shares.
    mass_spread: Spread = 0.0
    friction_spread: Spread = 0.0
    # Without it, the spreads are not compiled, which is faster. One above 0 switches it on.
    varies_body: bool = static(False)

    # The hooks.

    def reward(self, signals: Signals) -> ArrayLike:
        """One step's reward. Higher is better. A task needs this, `final_reward`, or both."""
        return 0.0

    def final_reward(self, signals: Signals) -> ArrayLike:
        """What is added to the fitness once, from the signals after the trial's last step."""
        return 0.0

    def metrics(self, signals: Signals) -> Signals:
        """Further numbers, which are averaged or summed like the reward, and logged.

        One named `error` chooses the champion and ranks a sweep's runs, lowest first. Without it
        that is minus the fitness.
        """
        return {}

    def final_metrics(self, signals: Signals) -> Signals:
        """Metrics that are taken after the trial's last step. One of them may be `error`."""
        return {}

    def ends_trial(self, signals: Signals) -> ArrayLike:
        """Whether this step is the trial's last, as after a fall. Its reward still counts."""
        return False

    def initial_world(self, key: PRNGKeyArray) -> World:
        """A trial's own numbers, by name: a random goal, or the state of your own dynamics."""
        return {}

    def next_world(self, signals: Signals) -> World:
        """The entries of the world that this step changes."""
        return {}

    def computed_signals(self, signals: Signals) -> Signals:
        """New signals from those of the body and the world, such as the distance to a goal."""
        return {}

    def initial_state(self, key: PRNGKeyArray, state: BodyState) -> BodyState:
        """The body's first state, given the one from `keyframe` and the `start_` settings."""
        return state

    # `Task`, in terms of those.

    def _overrides(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(RewardTask, hook)

    @property
    def controller(self) -> Controller:
        if not (self._overrides("reward") or self._overrides("final_reward")):
            raise InputError(f"The task {type(self).__name__} lacks reward or final_reward.")
        wiring = getattr(self, "wiring", None)
        if not isinstance(wiring, Wiring):
            raise InputError(f"{type(self).__name__} needs a `wiring`, such as one from `layered`.")
        # A sensor that is named like its actuator has another signal, but is what an input means.
        renamed = body_signals.sensor_names(self.body.model) if isinstance(self.body, Mjcf) else {}
        parts = [name.partition("[") for name in wiring.inputs]
        inputs = tuple(renamed.get(name, name) + bracket + rest for name, bracket, rest in parts)
        if inputs != wiring.inputs:
            wiring = dataclasses.replace(wiring, inputs=inputs)
        return Controller(modules={"brain": Module(wiring=wiring, encoding=self.network)})

    def __post_init__(self) -> None:
        if any(isinstance(x, int | float) and x for x in (self.mass_spread, self.friction_spread)):
            vars(self)["varies_body"] = True

    @property
    def longest_trial(self) -> int:
        return self.steps

    @property
    def physics_steps(self) -> int:
        return self.frame_skip

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> RewardTrial:
        world_key, speed_key = jax.random.split(key)
        offset_key, own_key, body_key = jax.random.split(jax.random.fold_in(speed_key, 1), 3)
        world = jax.tree.map(lambda x: jnp.asarray(x, float), self.initial_world(world_key))
        state = starts.posed(self.body, self.keyframe)
        state = starts.disturbed(
            self.body, state, offset_key, self.start_offset, speed_key, self.start_speed
        )
        state = starts.like(state, self.initial_state(own_key, state))
        variation = {}
        if self.varies_body:
            if not isinstance(self.body, Mjcf):
                raise InputError("mass_spread and friction_spread need a body of the class Mjcf.")
            shares = jax.random.uniform(body_key, (self.body.model.nbody + 1,), float, -1, 1)
            variation["mass_factors"] = 1 + self.mass_spread * shares[1:]
            variation["friction_factor"] = 1 + self.friction_spread * shares[0]
        return RewardTrial(world, state, variation, jnp.asarray(self.steps, jnp.int32))

    def chosen_trial(self, trial: RewardTrial, values: Mapping[str, Array]) -> RewardTrial:
        """The values take the place of those entries of `initial_world`."""
        return trial._replace(world=with_entries(trial.world, values))

    def body_in(self, trial: RewardTrial) -> Body:
        return dataclasses.replace(self.body, **trial.variation)  # type: ignore[type-var]

    def _view(self, step: ArrayLike, state: BodyState, world: World) -> SignalView:
        view = SignalView(self.body, state)
        view.update(self.body.sensors(state))
        view.add("the time", {"time": step * self.control_period})
        view.add("an entry of the world", world)
        view.add("a computed signal", self.computed_signals(view))
        return view

    def _account(
        self,
        step: ArrayLike,
        state: BodyState,
        signals: Signals,
        world: World,
        outputs: Iterable[str],
    ) -> tuple[World, SignalView, tuple[Earnings, Earnings, Any]]:
        """The world and the signals after a step, both kinds of earnings, and its ending."""

        def view_of(world: World) -> SignalView:
            view = self._view(step, state, world)
            view.add("an output of the network", {name: signals[name] for name in outputs})
            view.previous = signals
            return view

        now = view_of(world)
        if changes := {name: jnp.asarray(x, float) for name, x in self.next_world(now).items()}:
            for name in sorted(changes.keys() - world.keys()):
                raise InputError(f"next_world gives {name!r}, which initial_world does not.")
            world, asked = world | changes, now.asked
            now = view_of(world)
            now.asked |= asked
        earned = Earnings(self.reward(now), {**self.metrics(now)})
        final = Earnings(self.final_reward(now), {**self.final_metrics(now)})
        is_over = self.ends_trial(now)
        for name in sorted(earned.metrics.keys() & final.metrics.keys()):
            raise InputError(f"metrics and final_metrics both give {name!r}. Rename one of them.")
        hooks = {"reward": earned.reward, "final_reward": final.reward, "ends_trial": is_over}
        for name, value in (*hooks.items(), *earned.metrics.items(), *final.metrics.items()):
            if value is None or jnp.shape(value):
                found = "None" if value is None else f"of shape {jnp.shape(value)}"
                raise InputError(f"{name} must be one number, not {found}.")
        return world, now, (earned, final, is_over)

    def start(self, trial: RewardTrial) -> tuple[BodyState, RewardTally]:
        # A dry run shows which signals are read, so that the simulator keeps up only those.
        controller, zero = self.controller, jnp.zeros(())
        state = trial.state._replace(derived=DerivedOnDemand(self.body.model))
        before = self._view(0, state, trial.world)
        requested = [x for x in controller.sensors if x not in before and before.get(x) is not None]
        outputs = dict.fromkeys(sorted(controller.outputs | controller.shares), zero)
        before.add("an output of the network", outputs)
        _, after, (earned, final, is_over) = self._account(1, state, before, trial.world, outputs)
        requested += [x.removeprefix(PREVIOUS) for x in after.asked if x.startswith(PREVIOUS)]
        if self.body.motors:
            self.body.controls(state, after)
            _require_outputs_used(controller, after.asked, self)
        has_means = not self.sum_rewards and (self._overrides("reward") or earned.metrics)
        if is_over is not False and has_means:
            raise InputError(
                "A trial that can end early needs `sum_rewards = True`. Under a mean, ending "
                "after one good step would be the best policy."
            )
        tally = RewardTally(
            trial.world,
            Earnings(zero, dict.fromkeys(earned.metrics, zero)),
            Earnings(zero, dict.fromkeys(final.metrics, zero)),
            jnp.bool_(False),
            dict.fromkeys(x for x in requested if x not in outputs and before.get(x) is not None),
        )
        return state._replace(derived=dict(state.derived)), tally

    def sense(
        self, trial: RewardTrial, step: Array, state: BodyState, tally: RewardTally
    ) -> Signals:
        view = self._view(step, state, tally.world)
        return {**view, **{name: view[name] for name in tally.requested}}

    def observe(
        self,
        trial: RewardTrial,
        step: Array,
        state: BodyState,
        signals: Signals,
        tally: RewardTally,
    ) -> RewardTally:
        # The controller that runs may have more modules than the task's, as in `evaluate`.
        sensed = self.sense(trial, step, state, tally)
        outputs = [name for name in signals if name not in sensed]
        world, _, (earned, final, is_over) = self._account(
            step + 1, state, signals, tally.world, outputs
        )
        total = jax.tree.map(jnp.add, tally.total, earned)
        final = jax.tree.map(lambda x: jnp.asarray(x, float), final)
        return RewardTally(world, total, final, jnp.asarray(is_over, bool), tally.requested)

    def is_over(self, trial: RewardTrial, tally: RewardTally) -> ArrayLike:
        return tally.is_over

    def score(self, trial: RewardTrial, state: BodyState, tally: RewardTally) -> Score:
        divisor = 1 if self.sum_rewards else trial.steps
        reward, metrics = jax.tree.map(lambda total: total / divisor, tally.total)
        fitness, metrics = reward + tally.final.reward, metrics | tally.final.metrics
        return Score(fitness, metrics.pop("error", -fitness), metrics)


def _require_outputs_used(controller: Controller, read: set[str], task: Task) -> None:
    """An output that nothing reads is most likely a misspelt actuator."""
    used = read | controller.inputs | {*task.idle_signals}
    for name, module in controller.modules.items():
        outputs = [output.signal for output in module.wiring.outputs]
        stray = [x for x in outputs if not used & {x, f"{name}.{x}"}]
        # An attached module may have served a body with more actuators.
        if stray and (name not in task.attached or stray == outputs):
            raise InputError(
                f"The output {stray[0]!r} drives nothing: no actuator has that name, and neither "
                f"the task nor a module reads it. The actuators are: {', '.join(task.body.motors)}."
            )
