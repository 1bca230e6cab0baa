"""What `RewardTask` offers for the usual robot task, against plain calls of C MuJoCo."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from small_tasks import TINY, Level

import ctrnn_synergies as cs
from ctrnn_synergies import rollout

pytestmark = pytest.mark.usefixtures("quick_compiles")

XML = """<mujoco><option timestep="0.005"/><worldbody><geom name="floor" type="plane" size="5 5 1"/>
<body name="ball" pos="0 0 1"><freejoint/><geom size="0.1"/><site name="top" pos="0 0 .1"/></body>
<body name="cart" pos="2 0 1"><joint type="slide" axis="1 0 0"/>
<geom size=".1" mass="1" contype="0" conaffinity="0"/></body>
</worldbody><actuator><motor joint="rail" ctrlrange="-1 3"/></actuator>
<keyframe><key name="low" qpos="0 0 .2 1 0 0 0 .5" qvel="1 0 0 0 0 0 0"/></keyframe></mujoco>"""
XML = XML.replace("<joint type", '<joint name="rail" type')


@cs.settings
class Drop(cs.RewardTask):
    body = cs.Mjcf.from_string(XML, control_range="0..1")
    wiring = cs.dense([*body.joint_signals, "top.site_position[2]"], 1, body.motors)
    network = cs.Encoding(outputs_after_update=True, max_weight=1.0)
    keyframe = "low"
    frame_skip = 4
    steps = 40
    sum_rewards = True

    def reward(self, signals):
        return signals["cart.body_position[0]"] - signals["previous.cart.body_position[0]"]

    def metrics(self, signals):
        return {"steps": 1.0, "control": signals["actuator_0.control"]}

    def ends_trial(self, signals):
        return signals["ball.body_contact"] * signals["floor.geom_contact"]


def inputs(task, count=1):
    controller = task.controller.decode(task.controller.random_genome(jax.random.key(1)))
    return task, controller, cs.Trials.draw(task.training_trial, jax.random.key(0), count)


@pytest.mark.parametrize("engine", ["fused", "mujoco"])
def test_a_trial_is_the_plain_mujoco_loop(engine):
    task, controller, trials = inputs(Drop())
    assert task.body.joint_signals[:2] == ("joint_0.position[2]", "joint_0.position[3]")
    score = rollout.evaluate(task, controller, trials, engine=engine)
    model, brain = task.body.model, controller.modules["brain"]
    data, states = mujoco.MjData(model), controller.initial_states(trials.key[0])["brain"]
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    controls = []
    while not data.ncon:
        sensed = np.r_[
            data.qpos[2:7], data.qvel[:6], data.qpos[7], data.qvel[6], data.site_xpos[0, 2]
        ]
        states = brain.advance(
            brain.network, states, dict(zip(brain.wiring.inputs, sensed, strict=True)), 0.02
        )
        data.ctrl = -1 + 4 * brain.rates(brain.network, states)[-1]
        controls.append(data.ctrl[0])
        mujoco.mj_step(model, data, 4)
    assert score.metrics["steps"][0] == len(controls) == 8
    assert score.metrics["control"][0] == pytest.approx(sum(controls), rel=1e-4)
    assert score.fitness[0] == pytest.approx(data.xpos[2, 0] - 2.5, abs=1e-5)


def test_starts_are_spread_around_the_pose():
    state = inputs(Drop(start_offset=0.1, start_speed=0.5), 500)[2].trial.state
    np.testing.assert_allclose(np.ptp(state.qpos[:, [0, 2, 7]], axis=0), 0.2, rtol=0.03)
    np.testing.assert_allclose(np.linalg.norm(state.qpos[:, 3:7], axis=1), 1, rtol=1e-6)
    np.testing.assert_allclose(np.ptp(state.qpos[:, 4:7], axis=0), 0.1, rtol=0.03)
    np.testing.assert_allclose(state.qvel[:, 0].mean(), 1, atol=0.05)


@pytest.mark.parametrize("engine", ["fused", "mujoco"])
def test_each_trial_has_its_own_masses_and_friction(engine):
    @cs.settings
    class Push(cs.RewardTask):
        body = cs.Mjcf.from_string(XML.replace('qpos="0 0 .2', 'qpos="0 0 .0999'))
        wiring = cs.dense([], 0, body.motors)
        network = cs.Encoding(max_weight=0.0, state_noise=0.0, max_bias=0.0)  # a control of 0.5
        keyframe, steps, mass_spread, friction_spread = "low", 4, 0.5, 0.5

        def reward(self, signals):
            return signals["rail.velocity"]

        def metrics(self, signals):
            return {"spin": signals["joint_0.velocity[4]"]}

    task, controller, trials = inputs(Push(), 8)
    scores = rollout.evaluate(task, controller, trials, engine=engine)
    drawn = trials.trial.variation
    assert np.ptp(drawn["mass_factors"][:, 2]) > 0.5
    np.testing.assert_allclose(
        scores.fitness * drawn["mass_factors"][:, 2], 0.5 * 0.005 * 2.5, 1e-5
    )
    for n in range(3):
        spec = mujoco.MjSpec.from_string(XML)
        for geom in spec.geoms:
            geom.friction *= float(drawn["friction_factor"][n])
        spec.geoms[1].density *= float(drawn["mass_factors"][n, 1])
        data, spins = mujoco.MjData(model := spec.compile()), []
        data.qpos[2], data.qvel[0] = 0.0999, 1
        for _ in range(4):
            mujoco.mj_step(model, data)
            spins.append(data.qvel[4])
        assert scores.metrics["spin"][n] == pytest.approx(np.mean(spins), rel=1e-3)


def test_inputs_are_scaled_by_their_statistics_which_stay_with_the_champion(tmp_path):
    @cs.settings
    class Large(Level):
        network = cs.Encoding(scale_inputs=True)

        def initial_world(self, key):
            return {"x": 300 + 20 * jax.random.normal(key)}

    settings = TINY | {"trials_per_evaluation": 200, "generations": 5}
    result = cs.evolve(Large(), out=tmp_path, **settings)
    brain = cs.load(tmp_path, task=Large()).controller.modules["brain"]
    assert brain.statistics.count == 1 + result.history["steps"].sum()
    assert brain.sensed({"x": 340.0})[0] == pytest.approx(2, abs=0.15)
    heir = cs.evolve(Large(), start_from=tmp_path, **settings | {"generations": 1})
    assert heir.provenance["validation_error"] <= result.provenance["validation_error"] + 1e-6


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"sum_rewards": False}, "needs `sum_rewards = True`"),
        ({"keyframe": "home"}, "no keyframe 'home'. It has: low"),
        ({"frame_skip": 20}, "below the time step of 0.1 s"),
        ({"reward": lambda self, x: x["ball.body_position[3]"]}, "parts count from 0 to 2"),
        ({"reward": lambda self, x: x["ball.position"]}, "On request.*BODY.body_position"),
        ({"wiring": cs.dense(["ball.body_position"], 1, ["actuator_0"])}, "has several numbers"),
        (
            {"initial_state": lambda self, key, x: x._replace(qpos=jnp.zeros(3))},
            r"\(3,\), not \(8,\)",
        ),
    ],
)
def test_a_usual_mistake_is_named(members, message):
    with pytest.raises(cs.InputError, match=message):
        cs.evolve(cs.settings(type("Mine", (Drop,), members))(), **TINY)
