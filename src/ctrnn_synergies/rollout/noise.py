"""Seeded disturbances. Everyone who runs the same trial meets the same ones."""

import dataclasses
from collections.abc import Collection

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from ctrnn_synergies.configuration import Count, NonNegative, settings, static


@settings
class Noise:
    """A task's `noise`: Gaussian, and fresh in every step. The sizes are standard deviations.

    `sensor` is added to what the controller reads, and `motor` to each control. `push` kicks every
    speed, once in `push_interval` steps on average. A size above 0 switches on `enabled`.
    """

    sensor: NonNegative = 0.0  # added to what the controller reads, not to what the task scores
    motor: NonNegative = 0.0  # added to every actuator's control
    push: NonNegative = 0.0  # added to the speed of every degree of freedom, now and then
    push_interval: Count = 100  # the mean number of steps between pushes
    # Without it no noise is compiled, which is faster. A size above 0 switches it on.
    enabled: bool = static(True)

    def check(self) -> "Noise":
        wanted = self.enabled or any((self.sensor, self.motor, self.push))
        return dataclasses.replace(self, enabled=bool(wanted))

    def draw(
        self, key: PRNGKeyArray, sensors: Collection[str], motors: int, dofs: int
    ) -> tuple[dict[str, Array], Array, Array]:
        """One step's sensor errors by name, motor errors, and change of velocity."""
        normal_key, push_key = jax.random.split(key)
        # In float32 whatever the engine, so that C MuJoCo can confirm the very same trial.
        normals = jax.random.normal(normal_key, (len(sensors) + motors + dofs,), jnp.float32)
        pushed = jax.random.uniform(push_key, (), jnp.float32) * self.push_interval < 1
        sensed, driven, kicked = jnp.split(normals, [len(sensors), len(sensors) + motors])
        errors = dict(zip(sorted(sensors), self.sensor * sensed, strict=True))
        return errors, self.motor * driven, self.push * pushed * kicked


NO_NOISE = Noise(enabled=False)
