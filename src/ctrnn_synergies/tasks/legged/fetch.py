"""Walk to an object, grasp it and lift it onto the back. And the control: only walk."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import Count, Fraction, NonNegative, Positive, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller, Trait
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.module import Module, Signals
from ctrnn_synergies.rollout import Score, Task
from ctrnn_synergies.studies.results import fresh_trials
from ctrnn_synergies.tasks.legged import courses
from ctrnn_synergies.tasks.legged.body import Legged
from ctrnn_synergies.tasks.legged.courses import REACH, Course, Places
from ctrnn_synergies.tasks.legged.monolith import RING, SensorSet, monolith, primed

_PRESETS = Path(__file__).with_name("presets")
TEST_STEPS = 2000  # 40 seconds
ON_THE_BACK = 0.825  # what the back's distance sensor must exceed
_SCORING_RANGE = 5.0
_SHORT_RANGE = 2.0  # of the back's second reading, in the sensor set `near`
_CLEAR, _UPRIGHT = 0.05, 0.7  # metres above the floor, and the cosine of 45 degrees
_BODY_GENES = {
    "splay": Trait(low=-45.0, high=45.0, usual=0.0),
    "leg_length": Trait(low=0.7, high=1.3, usual=1.0),
    "leg_mass": Trait(low=0.5, high=2.0, usual=1.0),
    "trunk_mass": Trait(low=0.5, high=2.0, usual=1.0),
}


class FetchTrial(NamedTuple):
    place: Float[Array, "2"]
    velocity: Float[Array, " joint"]
    steps: Int[Array, ""]
    ends_on_success: Bool[Array, ""]


class FetchTally(NamedTuple):
    best: Float[Array, ""]  # of the chapter's fitness
    best_progress: Float[Array, ""]
    progress: Float[Array, ""]  # summed
    steps: Float[Array, ""]
    success: Bool[Array, ""]
    has_held: Bool[Array, ""]
    approach_steps: Float[Array, ""]
    front_up_steps: Float[Array, ""]
    airborne_steps: Float[Array, ""]


@settings
class FetchTrials:
    schedule: Course = Course.T
    distance: NonNegative = 0.0  # along the schedule
    steps: Count = 100
    steps_per_metre: NonNegative = 0.0  # more steps for a distant object, up to 40 s
    # This share has it anywhere from `nearest` to `distance` ahead, and up to `width` aside.
    scattered_share: Fraction = 0.0
    width: NonNegative = REACH
    nearest: NonNegative = 0.0
    start_speed: NonNegative = 0.0  # each joint starts with up to this, at random


@settings
class FetchFitness:
    """`chapter` is the best moment of a trial. `dense` also rewards nearing the object sooner."""

    kind: Literal["chapter", "dense"] = static("chapter")
    haste: NonNegative = 1.0  # `dense`: the weight of the mean over time, beside the best moment
    lift: NonNegative = 1.0  # `dense`: the weight of raising the object, beside reaching it
    flight: NonNegative = 0.0  # `dense`: the price of having no foot on the floor


@settings
class Fetch(Task):
    """A legged robot walks to an object, grasps it and lifts it.

    `trials` places the object, and `fitness` says what is rewarded. `sensors` names the set of
    senses. A distance sensor reads 0 at `sensor_range`, and `sensor_contrast` amplifies the
    difference between the two tips. `hidden_neurons` drive no motor, and a `symmetric` network's
    sides share their genes. A `primed` search starts from a trot, `front_raised` is the hexapod's
    first regime, and `body_genes` names the parts of the build that evolve too.

    For a schedule of your own, subclass it under `@settings` and override `places`.
    """

    presets = _PRESETS / "fetch.toml"
    defining_settings = ("sensor_range", "sensor_contrast", "front_raised")
    body: Legged = Legged()
    trials: FetchTrials = FetchTrials()
    fitness: FetchFitness = FetchFitness()
    network: Encoding = Encoding(
        max_weight=16.0,
        max_bias=4.0,
        min_time_constant=0.1,
        max_time_constant=0.5,
        state_noise=0.0,
        start_at_zero=True,
    )
    sensors: SensorSet = static("basic")
    sensor_range: Positive = 5.0
    # Each tip's reading gains this times its lead over the other's. It is no new information,
    # only what larger weights of opposite signs would do.
    sensor_contrast: NonNegative = 0.0
    hidden_neurons: Annotated[int, pydantic.Field(ge=0, le=1000)] = static(0)
    symmetric: bool = static(False)  # whether left and right share their genes
    primed: bool = static(False)  # start from a trot and a grasp reflex, not at random
    front_raised: bool = static(False)  # the hexapod's first regime
    body_genes: tuple[Literal["splay", "leg_length", "leg_mass", "trunk_mass"], ...] = static(())

    def check(self) -> "Fetch":
        if self.front_raised and self.body.robot != "hexapod":
            raise InputError('Only body.robot = "hexapod" has a front segment to raise.')
        if self.primed and self.architecture == "monolithic":
            raise InputError('primed = true has its own wiring, which "monolithic" would replace.')
        if self.primed and (self.body.robot == "hexapod" or self.hidden_neurons != RING):
            raise InputError(f"primed = true needs a quadruped, and hidden_neurons = {RING}.")
        tunable = self.body.tunable or bool(self.body_genes)
        return dataclasses.replace(self, body=dataclasses.replace(self.body, tunable=tunable))

    def places(self, distance: ArrayLike) -> Places:
        """The schedule: where the object stands in each sub-evaluation, at this difficulty."""
        return courses.places(self.trials.schedule, distance)

    @property
    def controller(self) -> Controller:
        wiring = monolith(self.body, self.sensors, self.hidden_neurons, self.symmetric)
        return Controller(
            modules={"monolith": Module(wiring=wiring, encoding=self.network)},
            traits={f"body.{name}": _BODY_GENES[name] for name in self.body_genes},
        )

    def first_modules(self) -> dict[str, Module]:
        """Where a search with no `start_from` begins, if not at random."""
        if not self.primed:
            return {}
        name = self.module_name or "monolith"
        blank = self.controller.modules[name]
        return {name: blank.with_numbers(**primed(blank.wiring))}

    def further_scores(self, controller: Controller, seed: int) -> dict[str, Any]:
        from ctrnn_synergies.tasks.legged import scores

        return scores.report(self, controller)

    def save_pictures(
        self, controller: Controller, scores: Mapping[str, Any] | None, title: str, folder: Path
    ) -> list[Path]:
        from ctrnn_synergies.tasks.legged import pictures  # matplotlib is slow to import

        scores = scores if scores and "map" in scores else self.further_scores(controller, 0)
        return list(pictures.of_fetching(self, controller, scores, title, folder))

    def trial_to_film(self, **options: Any) -> FetchTrial:
        """`place` is the object's: metres ahead, and to the left."""
        place = options.pop("place", None)
        if options:
            return super().trial_to_film(**options)
        if np.shape(place) != (2,) or not (np.abs(place) < 1000).all():
            raise InputError(f"A place is two numbers, metres ahead and to the left, not {place}.")
        return self.trial_at(place)

    @property
    def physics_steps(self) -> int:
        return self.body.substeps

    @property
    def longest_trial(self) -> int:
        return max(self.trials.steps, TEST_STEPS if self.trials.steps_per_metre else 0)

    def trial_at(self, place: ArrayLike, velocity: ArrayLike = 0.0) -> FetchTrial:
        """A trial as results are scored: up to 40 s long."""
        velocity = jnp.zeros(self.body.model.nu) + velocity
        return FetchTrial(
            jnp.asarray(place, float), velocity, jnp.int32(TEST_STEPS), jnp.bool_(True)
        )

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> FetchTrial:
        trials, (place_key, kind_key, speed_key) = self.trials, jax.random.split(key, 3)
        on_schedule = self.places(trials.distance)
        place = jnp.where(
            jax.random.uniform(kind_key) < trials.scattered_share,
            self._scattered(place_key, trials.nearest, trials.distance, trials.width),
            on_schedule[number % len(on_schedule)],
        )
        shares = jax.random.uniform(speed_key, (self.body.model.nu,), float, -1, 1)
        longer = jnp.minimum(
            trials.steps + trials.steps_per_metre * jnp.abs(place).sum(), TEST_STEPS
        )
        steps = jnp.maximum(trials.steps, longer).astype(jnp.int32)
        dense = jnp.bool_(self.fitness.kind == "dense")
        return FetchTrial(place, trials.start_speed * shares, steps, dense)

    def _scattered(self, key: PRNGKeyArray, near: float, far: float, width: float) -> Array:
        width = 0.0 if self.body.robot == "hexapod" else width
        return jax.random.uniform(key, (2,), float, *jnp.array([[near, -width], [far, width]]))

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> FetchTrial:
        return self.trial_at(self._scattered(key, 0.0, REACH, REACH))

    def start(self, trial: FetchTrial) -> tuple[BodyState, FetchTally]:
        state = self.body.standing(
            trial.place, **({"front_spine": 90} if self.front_raised else {})
        )
        velocity = state.qvel.at[-len(trial.velocity) :].set(trial.velocity)
        zero, no = jnp.zeros(()), jnp.bool_(False)
        return state._replace(qvel=velocity), FetchTally(
            zero, zero, zero, zero, no, no, zero, zero, zero
        )

    def sense(self, trial: FetchTrial, step: Array, state: BodyState, tally: FetchTally) -> Signals:
        body, signals = self.body, self.body.sensors(state)
        for name, site, reach in (
            ("left_distance", "left_tip", self.sensor_range),
            ("right_distance", "right_tip", self.sensor_range),
            ("back_distance", "back", self.sensor_range),
            ("back_near", "back", _SHORT_RANGE),
        ):
            nearness = jnp.maximum(0, 1 - body.gap(state, site) / reach)
            signals[name] = jnp.where(step > 0, nearness, 0)
        lead = signals["left_distance"] - signals["right_distance"]
        for side, sign in (("left", 1), ("right", -1)):
            signals[f"{side}_distance"] += sign * self.sensor_contrast * lead
            signals[f"{side}_touch"] = body.touches(state, f"{side}_touch")
            if body.robot == "hexapod":  # its front feet cannot tell the object from the floor
                signals[f"{side}_touch"] |= signals[f"front_{side}_foot"]
        return signals

    def observe(
        self, trial: FetchTrial, step: Array, state: BodyState, signals: Signals, tally: FetchTally
    ) -> FetchTally:
        body = self.body
        gaps = jnp.stack([body.gap(state, site) for site in ("left_tip", "right_tip", "back")])
        left, right, back = jnp.maximum(0, 1 - gaps / _SCORING_RANGE)
        held = body.touches(state, "left_touch") & body.touches(state, "right_touch")
        upright = body.reading(state, "up")[2] > _UPRIGHT
        fair = upright & (body.clearance(state) > _CLEAR)
        success = tally.success | (held & fair & (back > ON_THE_BACK))
        # So that only a success scores above 1.825.
        lift = jnp.where(fair, back, jnp.minimum(back, ON_THE_BACK - 0.005))
        # The best so far, or stopping short would pay better than a near miss.
        progress = jnp.where(upright, self._progress(state, held, lift), -2)
        progress = jnp.where(step > 0, jnp.maximum(tally.best_progress, progress), progress)
        approaching = ~(tally.has_held | held)
        feet_down = jnp.stack([body.touches(state, foot) for foot in body.feet])
        return FetchTally(
            jnp.maximum(tally.best, jnp.where(held, 1 + lift, left * right)),
            progress,
            tally.progress + jnp.minimum(progress, 1),
            tally.steps + 1,
            success,
            ~approaching,
            tally.approach_steps + approaching,
            tally.front_up_steps + (approaching & ~feet_down[:2].any()),
            tally.airborne_steps + ~feet_down.any(),
        )

    def _progress(self, state: BodyState, held: Array, lift: Array) -> Array:
        """Up to 1 as open claws near a standing object, and on to 2 as they lift it."""
        body = self.body
        centre = body.reading(state, "object")
        left, right = (body.reading(state, tip) - centre for tip in ("left_tip", "right_tip"))
        gap, opening = jnp.linalg.norm(left + right) / 2, jnp.linalg.norm(left - right)
        ready = (body.reading(state, "object_axis")[2] > _UPRIGHT) * jnp.minimum(2 * opening, 1)
        # Facing it pays from the first step of a turn, long before that brings it nearer.
        back = body.reading(state, "back") - centre
        ahead, wanted = ((left + right) / 2 - back)[:2], -back[:2]
        cross = ahead[0] * wanted[1] - ahead[1] * wanted[0]
        bearing = jnp.abs(jnp.arctan2(cross, jnp.sum(ahead * wanted)))
        nearness = 0.6 - gap / 10 - bearing / 3 + 0.4 * ready / (gap + 1)
        # Pressing on it with closed claws also touches both tips, but leads nowhere.
        between = opening > 0.45
        raised = jnp.clip(centre[2] - 0.7, 0, 0.5) + jnp.clip(4 * (lift - 0.7), 0, 0.5)
        return jnp.where(held & between, 1 + self.fitness.lift * raised, nearness)

    def is_over(self, trial: FetchTrial, tally: FetchTally) -> Bool[Array, ""]:
        return trial.ends_on_success & tally.success

    def score(self, trial: FetchTrial, state: BodyState, tally: FetchTally) -> Score:
        success = tally.success.astype(float)
        # After a success, the steps that were saved count as perfect.
        mean_progress = 1 + (tally.progress - tally.steps) / jnp.maximum(trial.steps, 1)
        dense = (tally.best_progress + success) / 3 + self.fitness.haste * mean_progress
        airborne = tally.airborne_steps / jnp.maximum(tally.steps, 1)
        dense -= self.fitness.flight * airborne
        metrics = {
            "airborne": airborne,
            "success": success,
            "grasped": tally.has_held.astype(float),
            "specialisation": tally.front_up_steps / jnp.maximum(tally.approach_steps, 1),
            "steps": tally.steps,
        }
        error = (1 - success) * (1 - tally.best_progress / 20)
        return Score(dense if self.fitness.kind == "dense" else tally.best, error, metrics)


@settings
class Locomotion(Fetch):
    """The object is 100 m away, and fitness is the share of that which the robot covers."""

    presets = _PRESETS / "locomotion.toml"
    body: Legged = Legged(robot="hexapod")
    trials: FetchTrials = FetchTrials(schedule=Course.AHEAD, distance=100.0, steps=500)
    sensor_range: Positive = 110.0

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> FetchTrial:
        return self.training_trial(key, number)

    def further_scores(self, controller: Controller, seed: int) -> dict[str, Any]:
        return {}

    def save_pictures(
        self, controller: Controller, scores: Mapping[str, Any] | None, title: str, folder: Path
    ) -> list[Path]:
        from ctrnn_synergies.tasks.legged import pictures

        return list(pictures.of_walking(self, controller, fresh_trials(self, 1), title, folder))

    def score(self, trial: FetchTrial, state: BodyState, tally: FetchTally) -> Score:
        first, last = (
            jnp.linalg.norm(trial.place - self.body.trunk_position(x)[:2])
            for x in (self.start(trial)[0], state)
        )
        share = (first - last) / jnp.linalg.norm(trial.place).clip(1)
        metrics = super().score(trial, state, tally).metrics
        kept = {name: metrics[name] for name in ("specialisation", "steps")}
        return Score(share, 1 - share, kept | {"metres": first - last})
