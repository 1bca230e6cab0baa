"""The task of the stored runs in `own-task` and `sweep`, as it was when they were made."""

import jax
import jax.numpy as jnp

import ctrnn_synergies as cs

SLIDER = """<mujoco><option timestep="0.02"/><worldbody><body>
<joint name="rail" type="slide" axis="1 0 0" damping="1"/><geom size="0.1" mass="1"/>
</body></worldbody><actuator><motor name="push" joint="rail"/></actuator>
<sensor><jointvel name="speed" joint="rail"/></sensor></mujoco>"""


@cs.settings
class Park(cs.RewardTask):
    wiring = cs.layered(["rail.position", "speed", "goal"], hidden=2, motors=["push"])
    body: cs.Mjcf = cs.Mjcf.from_string(SLIDER)
    noise: cs.Noise = cs.Noise(sensor=0.01)
    steps: int = 50
    start_speed: float = 0.2
    effort_cost: float = 0.01

    def initial_world(self, key):
        return {"goal": jax.random.uniform(key)}

    def reward(self, signals):
        gap = jnp.abs(signals["rail.position"] - signals["goal"])
        return -gap - self.effort_cost * signals["push"] ** 2

    def metrics(self, signals):
        return {"effort": signals["push"] ** 2}
