"""Any model that C MuJoCo runs is trained on its physics."""

import warnings

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from small_tasks import TINY

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.bodies import agreement
from ctrnn_synergies.fuse import FallbackWarning
from ctrnn_synergies.studies import scoring

pytestmark = pytest.mark.usefixtures("quick_compiles")


def swing(option="", flag="", joint="", motor="", sensor="", world="", asset=""):
    return f"""<mujoco><option timestep="0.01" {option}><flag {flag}/></option>
<asset>{asset}</asset>
    <worldbody>{world}<body pos="0 0 1"><joint name="hinge" axis="0 1 0" {joint}/>
    <geom type="capsule" fromto="0 0 0 0 0 -.5" size=".03"/></body></worldbody>
    <actuator><motor name="turn" joint="hinge" {motor}/></actuator>
    <sensor><jointpos name="angle" joint="hinge"/>{sensor}</sensor></mujoco>"""


def task_on(xml, **settings):
    @cs.settings
    class Swing(cs.RewardTask):
        wiring = cs.layered(["time"], 1, signals=["turn"])
        body = cs.Mjcf.from_string(xml)
        steps = 30

        def reward(self, signals):
            return signals["angle"]

    return Swing(**settings)


BALL = '<body pos="2 0 .1"><freejoint/><geom size=".1" {}/></body>'
WHEEL = '<body pos="2 0 .1"><freejoint/><geom type="cylinder" size=".1 .1" {}/></body>'
FLOOR = '<geom type="plane" size="5 5 1" contype="2" conaffinity="2"/>'
ON_THE_FLOOR = FLOOR + BALL.format('contype="2" conaffinity="2"')
LATE = '<jointpos name="late" joint="hinge" delay="0.1" nsample="12"/>'
MODELS = {
    "options that change nothing": (
        swing('solver="PGS"', 'energy="enable"', sensor='<clock name="t"/>'),
        None,
    ),
    "contacts": (swing(world=ON_THE_FLOOR), None),
    "a wheel on the floor": (
        swing(world=FLOOR + WHEEL.format('contype="2" conaffinity="2"')),
        None,
    ),
    "a wheel that may hit the arm": (swing(world=WHEEL.format("")), None),
    "a post that is most of the work": (
        swing(world='<body pos="2 0 1"><joint/><geom type="cylinder" size=".1 .1"/></body>'),
        "slow to collide the cylinder",
    ),
    "delayed control": (swing(motor='delay="0.1" nsample="12"'), "ignores the actuators' delay"),
    "delayed sensor": (swing(sensor=LATE), "ignores the sensors' delay"),
    "two at once": (
        swing(motor='damping="0.5"', joint='stiffness="1 20 50"'),
        "damping and polynomial",
    ),
    "only in contact": (
        swing('noslip_iterations="9" gravity="3 0 -9"', world=ON_THE_FLOOR),
        "ignores noslip",
    ),
    "unlisted": (
        swing(world=FLOOR + BALL.format('contype="2" surfacevel="1 0 0 0 0 0"')),
        "joint 'joint_0' moves",
    ),
    "refused": (swing('integrator="implicit"', 'sleep="enable"'), "cannot step it.*IMPLICIT"),
    "height field": (
        swing(
            world='<geom type="hfield" hfield="h"/>',
            asset='<hfield name="h" nrow="2" ncol="2" size="1 1 1 1"/>',
        ),
        "slow to collide the hfield",
    ),
}


@pytest.mark.parametrize(("xml", "cause"), MODELS.values(), ids=MODELS)
def test_auto_has_mujocos_physics_and_names_what_keeps_it_from_fusing(xml, cause):
    task, model = task_on(xml, frame_skip=2), mujoco.MjModel.from_xml_string(xml)
    with (
        pytest.warns(FallbackWarning, match=cause)
        if cause
        else warnings.catch_warnings(action="error", category=FallbackWarning)
    ):
        assert rollout.engines.suited_to(task, "auto", 1) == ("mujoco" if cause else "auto")
    controller = task.controller.decode(jnp.full(task.controller.gene_count, 0.6))
    trials = cs.Trials.draw(task.training_trial, jax.random.key(0), 2)
    for _ in range(2):  # nothing is left over from the first time
        moments, data = rollout.record(task, controller, trials)[1], mujoco.MjData(model)
        for control in moments.signals["turn"][1, :-1]:
            data.ctrl = control
            mujoco.mj_step(model, data, 2)
        np.testing.assert_allclose(moments.body.sensordata[1, -1], data.sensordata, 1e-3, 1e-5)


DELAYED = MODELS["delayed control"][0]


@pytest.mark.filterwarnings("ignore:This model runs on C MuJoCo")
def test_a_run_on_c_mujoco_scores_as_it_trained_and_other_engines_refuse(tmp_path):
    result = cs.evolve(task_on(DELAYED), out=tmp_path, **TINY | {"network.state_noise": 0})
    assert result.provenance["validation_error"] == pytest.approx(result.evaluation["error"], 1e-4)
    for settings in (
        {"engine": "fused"},
        {"engine": "xla"},
        {"phases": [{"at": 1, "set": {"optimiser.name": "gradient"}}]},
    ):
        with pytest.raises(cs.InputError, match=r"would get this model wrong.*delay"):
            cs.evolve(task_on(DELAYED), **TINY, **settings)


def test_a_verdict_is_kept_by_the_models_content(monkeypatch):
    verdict = agreement.difference(cs.Mjcf.from_string(DELAYED))
    agreement._remembered.cache_clear()
    monkeypatch.setattr(agreement, "_compare", lambda model: "compared again")
    spec = mujoco.MjSpec.from_string(DELAYED)
    assert agreement.difference(cs.Mjcf.from_model(spec)) == verdict
    assert cs.Mjcf.from_model(spec.compile()) == cs.Mjcf.from_model(spec)
    spec.option.gravity = (0, 0, -1)
    assert agreement.difference(cs.Mjcf.from_model(spec)) == "compared again"


def test_a_run_says_so_if_its_champion_does_otherwise_in_c_mujoco(monkeypatch):
    monkeypatch.setattr(agreement, "difference", lambda body: None)
    with pytest.warns(UserWarning, match="The simulators part on this champion"):
        result = cs.evolve(task_on(swing(motor='damping="5"')), **TINY)
    with warnings.catch_warnings(action="error"):
        scoring.warn_if_simulators_part(result, {"error": result.provenance["validation_error"]})


def test_the_float64_comparison_leaves_mjxs_constants_fit_for_float32():
    """Runge-Kutta's table is a NumPy array, and this is outside any whole call."""
    task = task_on(swing('integrator="RK4"', joint='damping="0.0123"'))
    genomes = jnp.full((1, task.controller.gene_count), 0.6)
    trials = cs.Trials.draw(task.training_trial, jax.random.key(0), 2)
    xla, c = (rollout.evaluate(task, genomes, trials, engine=x).fitness for x in ("xla", "mujoco"))
    np.testing.assert_allclose(xla, c, rtol=1e-3)
