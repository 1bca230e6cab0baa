"""Categorical perception: catch circles, and avoid lines or diamonds."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from ctrnn_synergies.configuration import NonNegative, settings, static
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.networks.wiring import Wiring
from ctrnn_synergies.rollout.reward_task import World
from ctrnn_synergies.tasks.cognition import rays
from ctrnn_synergies.tasks.cognition.visual_agent import VisualAgent

START_HEIGHT, OBJECT_RADIUS = 275.0, 15.0
_OTHER_SHAPES = {"line": rays.to_line, "diamond": rays.to_diamond}


@settings
class Categorical(VisualAgent):
    """One object falls, to one side of the agent. It is a circle in half of the trials.

        result = evolve(Categorical(avoid="diamond"))

    The agent must catch a circle, and `avoid` a `line` or a `diamond`. The object falls at
    `fall_speed`, up to `max_offset` aside. A `symmetric` agent's left and right share their genes,
    and it has some `interneurons`. A trial is chosen by `offset`, which is positive to the right,
    and by `is_circle`.
    """

    presets = Path(__file__).with_name("presets") / "categorical.toml"
    avoid: Literal["line", "diamond"] = static("line")
    max_offset: NonNegative = 50.0
    symmetric: bool = static(True)

    @property
    def wiring(self) -> Wiring:  # type: ignore[override]
        wiring = super().wiring
        if not self.symmetric:
            return wiring
        sensory, first_motor = len(rays.NAMES), wiring.size - 2
        layers = range(sensory), range(sensory, first_motor), range(first_motor, wiring.size)
        twins = tuple(neuron for layer in layers for neuron in reversed(layer))
        return dataclasses.replace(wiring, twin_neurons=twins, twin_inputs=twins[:sensory])

    @property  # type: ignore[misc]
    def steps(self) -> Array:  # type: ignore[override]
        return self._steps_to_fall(START_HEIGHT - rays.AGENT_RADIUS)

    def initial_world(self, key: PRNGKeyArray) -> World:
        offset_key, shape_key = jax.random.split(key)
        return {
            "offset": self.max_offset * jax.random.uniform(offset_key, (), float, -1, 1),
            "is_circle": jax.random.bernoulli(shape_key),
            "position": 0.0,
        }

    def _spread_out(self, key: PRNGKeyArray, catches: Array, place: Array) -> dict[str, Array]:
        side = jax.random.rademacher(key, ())
        return {"offset": side * place * self.max_offset, "is_circle": catches}

    def computed_signals(self, signals: Signals) -> Signals:
        height = START_HEIGHT - self.fall_speed * signals["time"]
        place = signals["offset"] - signals["position"], height, OBJECT_RADIUS
        circle, other = rays.to_circle(*place), _OTHER_SHAPES[self.avoid](*place)
        return rays.readings(jnp.where(signals["is_circle"] > 0.5, circle, other))

    def _goal(self, signals: Signals) -> tuple[Array, Array, ArrayLike]:
        distance = jnp.abs(signals["offset"] - signals["position"])
        return signals["is_circle"] > 0.5, distance, rays.AGENT_RADIUS + OBJECT_RADIUS

    def save_pictures(
        self, controller: Controller, scores: Mapping[str, Any] | None, title: str, folder: Path
    ) -> list[Path]:
        from ctrnn_synergies.tasks.cognition import pictures  # matplotlib is slow to import

        return [pictures.of_categorical(self, controller, title, folder)]
