"""Choose the device and the engines for a recipe, and check their kernels before it starts."""

from typing import NamedTuple

import jax

from ctrnn_synergies import devices, fuse
from ctrnn_synergies.rollout.engines import Engine, resolve_engine, suited_to
from ctrnn_synergies.studies.recipe import Recipe


class Hardware(NamedTuple):
    device: jax.Device
    engines: tuple[Engine, ...]  # of the phases that the run reaches

    @property
    def uses_c_mujoco(self) -> bool:
        return "mujoco" in self.engines


def hardware_for(recipe: Recipe, runs: int = 1) -> Hardware:
    """For this many runs side by side. A phase that no engine can serve is refused now."""
    suited = [
        suited_to(x.task, x.engine, x.trials_per_evaluation, for_gradient=x.horizon is not None)
        for x in recipe.experiments
    ]
    phases = recipe.experiments_reached
    rollouts = runs * max(x.population * x.trials_per_evaluation for x in phases)
    device = _faster_device(rollouts, "mujoco" in suited[: len(phases)])
    with jax.default_device(device):
        engines = tuple(
            resolve_engine(x.task, x.engine, x.trials_per_evaluation, horizon=x.horizon)
            for x in phases
        )
    return Hardware(device, engines)


def _faster_device(rollouts: int, uses_c_mujoco: bool) -> jax.Device:
    device = devices.current()
    is_chosen = jax.default_device.value is not None or jax.process_count() > 1
    if is_chosen or device.platform == "cpu":
        return device
    return devices.host() if uses_c_mujoco or rollouts < fuse.break_even_lanes(device) else device
