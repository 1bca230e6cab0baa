"""All four strokes at once: graded signals for two of them should give a line in between."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from ctrnn_synergies.configuration import Fraction, settings
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.networks.wiring import Wiring
from ctrnn_synergies.tasks.arm.body import Point
from ctrnn_synergies.tasks.arm.stroke import Stroke, StrokeTrial
from ctrnn_synergies.tasks.arm.task import DIRECTIONS, PRESETS

_TEST_CARDINAL_SHARE = 0.5


@settings
class Blend(Stroke):
    """Evolves the four strokes to work together.

    Their torques add up, but their effects need not: each pays for the joints' dry friction by
    itself, for one. Diagonals from modules that were trained apart are off by about 0.1 rad.

    `cardinal_share` is the share of training trials that signal one module only.
    """

    presets = PRESETS / "blend.toml"
    cardinal_share: Fraction = 0.4  # training trials that signal one module only

    @property
    def own_modules(self) -> dict[str, Wiring]:
        return {name: self._wiring(name) for name in DIRECTIONS}

    def _signals(self, trial: StrokeTrial, level: Array) -> dict[str, Array]:
        heading = self.heading_in(trial)
        parts = {name: jnp.sum(heading * np.array(way)) for name, way in DIRECTIONS.items()}
        return {name: level * jnp.maximum(part, 0) for name, part in parts.items()}

    def _effort(self, signals: Signals) -> Array:
        """Each module's own, or two could agree to pull against each other."""
        names = (f"{m}.{x}" for m in self.controller.modules for x in self.body.commands)
        return jnp.abs(jnp.array([signals[x] for x in names if x in signals])).sum()

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> StrokeTrial:
        heading, strength, key = _heading(key, self.cardinal_share)
        return self._training_trial(key, number, heading, strength)._replace(heading=heading)

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> StrokeTrial:
        heading, strength, key = _heading(key, _TEST_CARDINAL_SHARE)
        return self._test_trial(key, number, heading, strength)._replace(heading=heading)

    def showcase(self) -> StrokeTrial:
        """Three stars."""
        angles = np.tile(np.arange(16) * np.pi / 8, 3)
        starts = np.repeat([(-2.0, 1.3), (0.0, 2.4), (2.0, 1.3)], 16, axis=0)
        trials = jax.jit(jax.vmap(lambda start: self.trial_from(start, 0.9)))(starts)
        return trials._replace(heading=jnp.stack([np.cos(angles), np.sin(angles)], axis=1))


def _heading(key: PRNGKeyArray, cardinal_share: ArrayLike) -> tuple[Point, Array, PRNGKeyArray]:
    """A unit vector, the level at which its stronger signal is 1, and a key for the rest."""
    heading_key, key = jax.random.split(key)
    turn, kind = jax.random.uniform(heading_key, (2,))
    oblique = jnp.stack([jnp.cos(2 * jnp.pi * turn), jnp.sin(2 * jnp.pi * turn)])
    cardinal = jnp.array(list(DIRECTIONS.values()))[(4 * turn).astype(int)]
    heading = jnp.where(kind < cardinal_share, cardinal, oblique)
    return heading, 1 / jnp.abs(heading).max(), key
