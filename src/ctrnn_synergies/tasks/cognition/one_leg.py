"""Beer and Gallagher's one-legged walker."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray

from ctrnn_synergies.bodies.mjcf import NoBody
from ctrnn_synergies.configuration import Count, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.networks.wiring import Output, Wiring, connect
from ctrnn_synergies.rollout.reward_task import RewardTask, World

LEG_LENGTH, ANGLE_LIMIT = 15.0, float(np.pi / 6)
MAX_FORCE, MAX_TORQUE, MAX_SPEED, MAX_SWING_SPEED = 0.05, 0.025, 6.0, 1.0
MAX_REACH = 20.0  # with its foot further behind, the body falls over and stops
_MOTORS = ("foot", "backward", "forward")


@settings
class OneLeg(RewardTask):
    """A body that one leg pushes along. Its fitness is its mean speed.

        result = evolve(OneLeg(neurons=5, senses_angle=True))

    The first three of the `neurons` put the foot down, swing the leg backward and swing it forward.
    The body stops as soon as the foot is lifted. With `senses_angle`, every neuron reads the leg's
    `angle`, and without it the network must oscillate by itself.
    """

    presets = Path(__file__).with_name("presets") / "one_leg.toml"
    body = NoBody(dt=0.1)
    network = Encoding(
        max_weight=16,
        max_bias=16,
        min_time_constant=0.5,
        max_time_constant=10,
        centre_crossing=True,
        state_noise=0.1,
        start_at_zero=True,
        outputs_after_update=True,
    )
    steps = 5000
    neurons: Count = static(3)
    senses_angle: bool = static(False)

    @property
    def wiring(self) -> Wiring:  # type: ignore[override]
        if not len(_MOTORS) <= self.neurons <= 100:
            raise InputError(f"The walker has 3 to 100 neurons, not {self.neurons}.")
        everyone, inputs = range(self.neurons), ("angle",) * self.senses_angle
        outputs = tuple(Output(name, n, has_gain=False) for n, name in enumerate(_MOTORS))
        feeds = connect(range(len(inputs)), everyone)
        return Wiring(self.neurons, connect(everyone, everyone), inputs, outputs, feeds)

    def initial_world(self, key: PRNGKeyArray) -> World:
        # The angle is positive while the foot is ahead of the hip, and `drop` is how far below.
        drop = LEG_LENGTH * np.cos(ANGLE_LIMIT)
        at_rest = dict.fromkeys(("is_down", "swing", "speed", "position"), 0.0)
        return {"angle": ANGLE_LIMIT, "drop": drop, **at_rest}

    def next_world(self, signals: Signals) -> World:
        pull = signals["backward"] - signals["forward"]
        is_down = signals["foot"] > 0.5
        stance, swing = self._stance(signals, pull), self._swing(signals, pull)
        moved = {name: jnp.where(is_down, stance[name], swing[name]) for name in stance}
        return moved | {"is_down": is_down}

    def _stance(self, signals: Signals, pull: ArrayLike) -> World:
        """The foot stays put as the body passes over it."""
        dt, angle, drop = self.control_period, signals["angle"], signals["drop"]
        # Beyond its limits, the leg can only pull the body back towards the foot.
        has_grip = (jnp.abs(angle) <= ANGLE_LIMIT) | (angle * pull > 0)
        speed = jnp.clip(signals["speed"] + dt * MAX_FORCE * pull * has_grip, -MAX_SPEED, MAX_SPEED)
        reach = drop * jnp.tan(angle) - dt * speed
        turned = jnp.arctan(reach / drop)
        return {
            "angle": turned,
            "drop": drop,
            "swing": (turned - angle) / dt,
            "speed": jnp.where(reach < -MAX_REACH, 0, speed),
            "position": signals["position"] + dt * speed,
        }

    def _swing(self, signals: Signals, pull: ArrayLike) -> World:
        """The body stands still, and the leg swings between its stops."""
        dt = self.control_period
        swing = signals["swing"] - dt * MAX_TORQUE * pull
        swing = jnp.clip(swing, -MAX_SWING_SPEED, MAX_SWING_SPEED)
        unstopped = signals["angle"] + dt * swing
        angle = jnp.clip(unstopped, -ANGLE_LIMIT, ANGLE_LIMIT)
        return {
            "angle": angle,
            "drop": LEG_LENGTH * jnp.cos(angle),
            "swing": jnp.where(angle == unstopped, swing, 0),
            "speed": 0.0,
            "position": signals["position"] + dt * signals["speed"],  # it coasts for one step
        }

    def reward(self, signals: Signals) -> ArrayLike:
        return (signals["position"] - signals["previous.position"]) / self.control_period

    def metrics(self, signals: Signals) -> Signals:
        lifts = signals["previous.is_down"] > signals["is_down"]
        return {"stance_share": signals["is_down"], "stride_rate": lifts / self.control_period}

    def save_pictures(
        self, controller: Controller, scores: Mapping[str, Any] | None, title: str, folder: Path
    ) -> list[Path]:
        from ctrnn_synergies.tasks.cognition import pictures  # matplotlib is slow to import

        return [pictures.of_walking(self, controller, title, folder)]
