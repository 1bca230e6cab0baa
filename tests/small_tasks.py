"""A user's own tasks, as small as they can be."""

import ctrnn_synergies as cs

TINY = {"preset": "thesis", "population": 4, "generations": 2}
RAIL = """<mujoco><option timestep="0.02"/><worldbody><body name="cart">
<joint name="rail" type="slide" axis="1 0 0" damping="1"/><geom size="0.1" mass="1"/>
</body></worldbody><actuator><motor name="push" joint="rail"/></actuator></mujoco>"""


@cs.settings
class Level(cs.RewardTask):
    """A rate should be 0.8."""

    wiring = cs.fully_connected(["x"], size=2, signals=["u"])
    steps: int = 20
    bonus: float = 0.0

    def initial_world(self, key):
        return {"x": 0.5}

    def reward(self, signals):
        return self.bonus - (signals["u"] - 0.8) ** 2


@cs.settings
class Slide(cs.RewardTask):
    wiring = cs.layered(["rail.position"], hidden=2, motors=["push"])
    body = cs.Mjcf.from_string(RAIL)
    steps = 50

    def reward(self, signals):
        return -((signals["rail.position"] - 1) ** 2)


def rail_with(old, new, **options):
    assert old in RAIL
    return cs.Mjcf.from_string(RAIL.replace(old, new), **options)
