"""A user's own task, small enough to compile in a moment: push a puck to a mark."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco

from ctrnn_synergies import Controller, Module, Score
from ctrnn_synergies.bodies.body import Body
from ctrnn_synergies.configuration import Count, Real, settings
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.wiring import layered

XML = """
<mujoco><option timestep="0.02"/>
  <worldbody><body><joint name="x" type="slide" axis="1 0 0" damping="2"/>
    <geom size="0.1" mass="0.2"/></body></worldbody>
  <actuator><motor name="push" joint="x"/></actuator>
</mujoco>"""


@functools.cache
def _model():
    return mujoco.MjModel.from_xml_string(XML)


@settings
class Puck(Body):
    @property
    def model(self):
        return _model()


class Trial(NamedTuple):
    mark: jax.Array
    steps: jax.Array


@settings
class Push:
    body: Puck = Puck()
    network: Encoding = Encoding()
    steps: Count = 60
    bonus: Real = 0.0
    poison_above: Real = 1e9  # a push beyond this turns the fitness into NaN

    @property
    def controller(self):
        module = Module(wiring=layered(["gap"], 2, ["push"]), encoding=self.network)
        return Controller(modules={"pusher": module})

    @property
    def longest_trial(self):
        return self.steps

    def training_trial(self, key, number):
        return Trial(jax.random.uniform(key, minval=-1, maxval=1), jnp.int32(self.steps))

    def test_trial(self, key, number):
        return self.training_trial(key, number)._replace(steps=jnp.int32(60))

    def start(self, trial):
        return self.body.at_rest(jnp.zeros(1)), jnp.zeros(())

    def sense(self, trial, step, state, tally):
        return {"gap": trial.mark - state.qpos[0]}

    def observe(self, trial, step, state, signals, tally):
        return jnp.maximum(tally, jnp.abs(signals["push"]))

    def score(self, trial, state, tally):
        gap = jnp.abs(trial.mark - state.qpos[0])
        fitness = jnp.where(tally > self.poison_above, jnp.nan, self.bonus - gap)
        return Score(fitness, gap, {"gap": gap, "hardest_push": tally})


@settings
class Steer(Push):
    """A second module tells the pusher where the mark is."""

    @property
    def controller(self):
        own = Module(wiring=layered(["offset"], 2, ["gap"]), encoding=self.network)
        return Controller(modules={"guide": own})

    def sense(self, trial, step, state, tally):
        return {"offset": trial.mark - state.qpos[0]}
