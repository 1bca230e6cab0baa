"""Evolved writing: a coordinator produces a glyph by itself, with no motor plan."""

import functools
import string
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import NonNegative, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import NeuronStates
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.networks.wiring import Wiring, layered
from ctrnn_synergies.rollout import Score
from ctrnn_synergies.tasks.arm import workspace
from ctrnn_synergies.tasks.arm.body import Point, length
from ctrnn_synergies.tasks.arm.coordination import Coordination, TrialLength
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP
from ctrnn_synergies.tasks.arm.task import DIRECTIONS, PRESETS, HiddenNeurons
from ctrnn_synergies.tasks.arm.writing import font, polylines

_SPEED = 0.8 * LENGTH_PER_STEP
_LEAD_IN, _TAIL = 30, 250  # steps
_PROBES = 32  # points of the glyph, from which the distance to the ink is taken
_CUE = 6.0

Glyphs = Annotated[str, pydantic.BeforeValidator(str), pydantic.Field(min_length=1, max_length=32)]


class LetterTrial(NamedTuple):
    start: Point
    glyph: Int[Array, ""]
    corners: Float[Array, "corner 2"]  # relative to the start
    probes: Float[Array, "probe 2"]
    steps: Int[Array, ""]

    @property
    def target(self) -> Point:
        return self.start + self.corners[-1]


class LetterTally(NamedTuple):
    hand: Point
    ink: Float[Array, ""]
    ink_times_distance: Float[Array, ""]
    nearest_squared: Float[Array, " probe"]
    lag: Float[Array, ""]  # summed distance from a point that moves along the glyph


@functools.cache
def _shapes(glyphs: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each glyph's corners, probes and length, in capital heights."""
    lines = []
    for character in glyphs:
        if (line := font.unbroken(character)) is None:
            known = [x for x in string.printable[:94] if font.unbroken(x) is not None]
            raise InputError(
                f"{character!r} cannot be drawn without lifting the pen, which a letter's "
                f"coordinator cannot do. Choose from {''.join(known)}"
            )
        lines.append(line)
    most, shares = max(map(len, lines)), (np.arange(_PROBES) + 0.5) / _PROBES
    return (
        np.array([np.pad(x, ((0, most - len(x)), (0, 0)), "edge") for x in lines]),
        np.array([polylines.points_at(x, shares) for x in lines]),
        np.array([polylines.distances_along(x)[-1] for x in lines]),
    )


@settings
class LetterFitness:
    k_lag: NonNegative = 1.0  # against leaving an even pace, which guides the search


@settings
class Letter(Coordination):
    """A coordinator draws `glyphs`, whose capitals have the height `size`.

    With several, the nth is chosen by a high first state of the nth hidden neuron, and `practised`
    names those that trials ask for, if not all. `fitness` holds the prices of its faults.
    """

    presets = PRESETS / "letter.toml"
    defining_settings = ("glyphs", "practised", "size")
    success_threshold: ClassVar[float] = 0.06  # for `compare`, whose usual one a scribble passes
    comparison_budget = 1e8
    glyphs: Glyphs = static("S")
    practised: Annotated[str, pydantic.BeforeValidator(str)] = static("")  # if not all the glyphs
    size: Annotated[float, pydantic.Field(ge=0.1, le=2)] = static(0.8)  # a capital's height
    hidden_neurons: HiddenNeurons = static(8)
    trials: TrialLength | None = static(None, hidden=True)  # type: ignore[assignment]
    fitness: LetterFitness = LetterFitness()

    def check(self) -> None:
        super().check()
        _shapes(self.glyphs)
        if len(self.glyphs) > self.hidden_neurons:
            raise InputError(f"{len(self.glyphs)} glyphs need at least as many hidden_neurons.")
        if unknown := sorted({*self.practised} - {*self.glyphs}):
            raise InputError(f"practised has {unknown[0]!r}, which is not among the glyphs.")

    def lessons(self) -> list[dict[str, Any]]:
        return [{"practised": glyph} for glyph in self.glyphs]

    def _glyph_in_turn(self, number: Any) -> tuple[Array, Array]:
        """How often the glyphs have gone round, and the place of the one whose turn it is."""
        if not self.practised:
            return jnp.divmod(number, len(self.glyphs))
        turn, place = jnp.divmod(number, len(self.practised))
        return turn, jnp.array([self.glyphs.index(x) for x in self.practised])[place]

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(DIRECTIONS)

    @property
    def own_modules(self) -> dict[str, Wiring]:
        wiring = layered(self.senses, self.hidden_neurons, signals=self.needs)
        return {"coordinator": wiring}

    def script(self, step: Array) -> Signals:
        raise InputError("letter has no fixed script. Its planned counterpart is `write`.")

    @property
    def longest_trial(self) -> int:
        return _LEAD_IN + _TAIL + int(_shapes(self.glyphs)[2].max() * self.size / _SPEED)

    def first_states(self, trial: LetterTrial, neurons: NeuronStates) -> NeuronStates:
        if self.architecture == "monolithic":
            name, first = self.module_name or "monolith", len(self.controller.sensors)
        else:
            name, first = self.module_name or "coordinator", len(self.senses)
        cued = jnp.arange(len(neurons[name])) == first + trial.glyph
        return neurons | {name: neurons[name] + _CUE * cued}

    def trial_from(self, start: Point, glyph: Int[Array, ""]) -> LetterTrial:
        corners, probes, _ = (self.size * jnp.array(x.copy())[glyph] for x in _shapes(self.glyphs))
        return LetterTrial(start, glyph, corners, probes, jnp.int32(self.longest_trial))

    def _trial(self, starts: workspace.Starts, key: PRNGKeyArray, number: Array) -> LetterTrial:
        turn, glyph = self._glyph_in_turn(number)
        trial = self.trial_from(jnp.zeros(2), glyph)
        start = starts.point_where(key, turn, lambda at: workspace.clearance(at + trial.probes))
        return trial._replace(start=start)

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> LetterTrial:
        return self._trial(self.starts, key, number)

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> LetterTrial:
        return self._trial(workspace.Starts(), key, number)

    def showcase(self) -> LetterTrial:
        centres = np.array(
            [(-2.6, 0.8), (-1.9, 2.1), (-0.6, 2.7), (0.6, 1.8), (1.9, 2.1), (2.6, 0.8)]
        )
        glyphs = np.asarray(self._glyph_in_turn(np.arange(len(centres)))[1])
        corners = _shapes(self.glyphs)[0][glyphs]
        starts = centres - self.size * (corners.min(axis=1) + corners.max(axis=1)) / 2
        return jax.jit(jax.vmap(self.trial_from))(starts, glyphs)

    def wanted_path(self, trial: LetterTrial) -> Float[Array, "point 2"]:
        return trial.start + trial.corners

    def start(self, trial: LetterTrial) -> tuple[BodyState, LetterTally]:
        zero, nearest = jnp.zeros(()), jnp.sum(trial.probes**2, axis=1)
        state = self.body.resting_in(self.body.posture_at(trial.start))
        return state, LetterTally(jnp.zeros(2), zero, zero, nearest, zero)

    def observe(
        self,
        trial: LetterTrial,
        step: Array,
        state: BodyState,
        signals: Signals,
        tally: LetterTally,
    ) -> LetterTally:
        hand, sides = self.body.hand(state) - trial.start, jnp.diff(trial.corners, axis=0)
        lengths, offsets = jax.vmap(length)(sides), hand - trial.corners[:-1]
        inverse = 1 / (lengths + 1e-6)
        across = offsets - sides * jnp.clip((offsets * sides).sum(1) * inverse**2, 0, 1)[:, None]
        distance = jnp.sqrt(jnp.min(jnp.sum(across**2, axis=1)) + 1e-20)
        drawn = jnp.clip(
            ((step - _LEAD_IN) * _SPEED - (lengths.cumsum() - lengths)) * inverse, 0, 1
        )
        ink = length(hand - tally.hand)
        return LetterTally(
            hand,
            tally.ink + ink,
            tally.ink_times_distance + ink * distance,
            jnp.minimum(tally.nearest_squared, jnp.sum((trial.probes - hand) ** 2, axis=1)),
            tally.lag + length(hand - jnp.sum(drawn[:, None] * sides, axis=0)),
        )

    def score(self, trial: LetterTrial, state: BodyState, tally: LetterTally) -> Score:
        to_glyph = tally.ink_times_distance / tally.ink / self.size
        to_ink = jnp.sqrt(tally.nearest_squared + 1e-20).mean() / self.size
        error, lag = (to_glyph + to_ink) / 2, tally.lag / trial.steps / self.size
        metrics = {"ink_to_glyph": to_glyph, "glyph_to_ink": to_ink, "lag": lag}
        return Score(jnp.exp(-error - self.fitness.k_lag * lag), error, metrics)
