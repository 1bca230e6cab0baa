"""Relational categorisation: catch the second circle only if it is smaller than the first."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from ctrnn_synergies.configuration import Positive, settings
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.rollout.reward_task import World
from ctrnn_synergies.tasks.cognition import rays
from ctrnn_synergies.tasks.cognition.visual_agent import NETWORK, VisualAgent

START_HEIGHT = rays.AGENT_RADIUS + rays.RAY_LENGTH  # of a circle's lowest point
_FALL = START_HEIGHT - rays.AGENT_RADIUS


@settings
class Relational(VisualAgent):
    """Two circles fall on the agent's starting place, one after the other.

        result = evolve(Relational(interneurons=3))

    The agent is held still under the first, so it can remember that size in its neurons only. It
    must catch the second if that is the smaller. Diameters lie from `min_size` to `max_size`, and
    a trial is chosen by `first_size` and `second_size`.
    """

    presets = Path(__file__).with_name("presets") / "relational.toml"
    # Remembering a size for a whole fall takes slower neurons.
    network = dataclasses.replace(NETWORK, max_time_constant=100, max_gain=4, initial_spread=0.3)
    min_size: Positive = 20.0
    max_size: Positive = 50.0

    def check(self) -> None:
        if self.min_size >= self.max_size:
            raise InputError(
                f"min_size = {self.min_size} must be below max_size = {self.max_size}."
            )

    @property  # type: ignore[misc]
    def steps(self) -> Array:  # type: ignore[override]
        return 2 * self._steps_to_fall(_FALL)

    def initial_world(self, key: PRNGKeyArray) -> World:
        first, second = jax.random.uniform(key, (2,), float, self.min_size, self.max_size)
        return {"first_size": first, "second_size": second, "position": 0.0}

    def _spread_out(self, key: PRNGKeyArray, catches: Array, place: Array) -> dict[str, Array]:
        shares = jnp.stack([place, jax.random.uniform(key)])
        sizes = self.min_size + (self.max_size - self.min_size) * shares
        larger, smaller = sizes.max(), sizes.min()
        return {
            "first_size": jnp.where(catches, larger, smaller),
            "second_size": jnp.where(catches, smaller, larger),
        }

    def computed_signals(self, signals: Signals) -> Signals:
        fall_time = self._steps_to_fall(_FALL) * self.control_period
        is_second = signals["time"] > fall_time - self.control_period / 2
        radius = jnp.where(is_second, signals["second_size"], signals["first_size"]) / 2
        fallen = self.fall_speed * (signals["time"] - is_second * fall_time)
        distances = rays.to_circle(-signals["position"], START_HEIGHT + radius - fallen, radius)
        return {"is_second": is_second, **rays.readings(distances)}

    def next_world(self, signals: Signals) -> World:
        moved = super().next_world(signals)["position"]
        return {"position": jnp.where(signals["previous.is_second"], moved, signals["position"])}

    def _goal(self, signals: Signals) -> tuple[Array, Array, ArrayLike]:
        size = signals["second_size"]
        touching = rays.AGENT_RADIUS + size / 2
        return size < signals["first_size"], jnp.abs(signals["position"]), touching

    def save_pictures(
        self, controller: Controller, scores: Mapping[str, Any] | None, title: str, folder: Path
    ) -> list[Path]:
        from ctrnn_synergies.tasks.cognition import pictures  # matplotlib is slow to import

        return [pictures.of_relational(self, controller, title, folder)]
