import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.stored import StoredRun

HOPPING = """
<mujoco><option timestep="0.01"/><worldbody>
  <geom name="floor" type="plane" size="1 1 1"/>
  <body pos="0 0 0.3"><joint name="z" type="slide" damping="1"/>
    <geom name="ball" size="0.1"/><site name="skin" size="0.11"/></body></worldbody>
  <actuator><motor name="lift" joint="z" gear="5"/></actuator>
  <sensor><touch name="touch" site="skin"/>
    <framepos name="at" objtype="site" objname="skin"/></sensor>
</mujoco>"""


@cs.settings
class Bounce(cs.RewardTask):
    wiring = cs.layered(["touch", "z.velocity", "goal"], 2, ["lift"])
    body: cs.Mjcf = cs.Mjcf.from_string(HOPPING, tunable=True)
    network: cs.Encoding = cs.Encoding(method="rk4", initial_spread=0.3)
    steps: int = 80

    def initial_world(self, key):
        return {"goal": jax.random.uniform(key)}

    def reward(self, signals):
        return -jnp.abs(signals["at[2]"] - signals["goal"])

    def metrics(self, signals):
        return {"touching": signals["touch"] > 0}


@cs.settings
class Counter(cs.RewardTask):
    wiring = cs.fully_connected(["count"], 1, ["rate"])
    body: cs.NoBody = cs.NoBody(dt=0.05)
    steps: int = 4

    def initial_world(self, key):
        return {"count": 0}

    def next_world(self, signals):
        return {"count": signals["count"] + 1}

    def reward(self, signals):
        return signals["count"]

    def metrics(self, signals):
        return {"error": signals["time"]}


def inputs(task, trials=3):
    key = jax.random.key(0)
    controller = task.controller.decode(task.controller.random_genome(key))
    return task, controller, cs.Trials.draw(task.training_trial, key, trials)


def test_sensors_noise_and_scales_agree_with_c_mujoco():
    noise = {"sensor": 0.1, "motor": 0.2, "push": 0.3, "push_interval": 10}
    task = cs.configure(Bounce(), {"noise": noise, "body.damping_scale": 3})
    fused, reference = (rollout.evaluate(*inputs(task), engine=e) for e in ("fused", "mujoco"))
    np.testing.assert_allclose(fused.fitness, reference.fitness, atol=1e-4)
    np.testing.assert_allclose(fused.metrics["touching"], reference.metrics["touching"], atol=0.02)
    assert fused.metrics["touching"].min() > 0.1
    for key in ("noise.sensor", "noise.motor", "noise.push", "body.damping_scale"):
        other = rollout.evaluate(*inputs(cs.configure(task, {key: 0})))
        assert abs(other.fitness - fused.fitness).max() > 1e-7, key


def test_noise_has_the_stated_sizes():
    noise = cs.Noise(sensor=2.0, motor=3.0, push=4.0, push_interval=5)
    keys = jax.random.split(jax.random.key(0), 20_000)
    errors, wobble, kicks = jax.vmap(lambda key: noise.draw(key, {"a"}, 1, 1))(keys)
    sizes = errors["a"].std(), wobble.std(), kicks[kicks != 0].std(), np.mean(kicks != 0)
    np.testing.assert_allclose(sizes, [2, 3, 4, 0.2], rtol=0.05)


def test_a_stage_that_brings_noise_has_it_compiled_in_from_the_start():
    recipe = cs.make_recipe(Bounce(), settings={"stages": [{}, {"set": {"noise.push": 1}}]})
    assert recipe.experiment.task.noise == cs.Noise(enabled=True)


@pytest.mark.parametrize("engine", ["fused", "mujoco"])
def test_a_task_with_no_body(engine):
    scores = rollout.evaluate(*inputs(Counter()), engine=engine)
    np.testing.assert_allclose(scores.fitness, (1 + 2 + 3 + 4) / 4)
    np.testing.assert_allclose(scores.error, 0.05 * 2.5, rtol=1e-6)


def test_misspelt_names_are_caught_before_a_run():
    @cs.settings
    class WrongMotor(Bounce):
        wiring = cs.layered(["touch"], 2, ["lfit"])

    @cs.settings
    class WrongSignal(Bounce):
        def reward(self, signals):
            return signals["hieght"]

    with pytest.raises(cs.InputError, match=r"'lfit' drives nothing.*lift"):
        cs.evolve(WrongMotor())
    with pytest.raises(cs.InputError, match=r"no signal 'hieght'.*at\[2\]"):
        cs.evolve(WrongSignal())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('joint="z"', 'joint="y"', "Cannot use the MJCF text.*'y'"),
        ("</mujoco>", "", "Cannot use the MJCF text"),
    ],
)
def test_a_model_that_cannot_run_is_explained(old, new, message):
    with pytest.raises(cs.InputError, match=message):
        cs.Mjcf.from_string(HOPPING.replace(old, new))


def test_a_body_that_was_passed_in_is_never_swapped_for_the_default():
    heavier = Bounce(body=cs.Mjcf.from_string(HOPPING.replace('damping="1"', 'damping="9"')))
    plain, changed = (cs.make_recipe(task) for task in (Bounce(steps=5), heavier))
    assert plain.task_name.endswith(":Bounce")
    with pytest.raises(cs.InputError, match="Pass it in as `task=`"):
        StoredRun(changed.description, {}).recipe()


def test_a_sweep_never_reuses_runs_of_a_task_that_was_edited_since():
    def file_for(factor):
        @cs.settings
        class Edited(Counter):
            def reward(self, signals):
                return factor * signals["count"]

        return Job.of(cs.make_recipe(Edited())).file

    assert file_for(2.0) == file_for(2.0) != file_for(3.0)


def test_a_model_file_as_people_save_it_is_the_same_body(tmp_path):
    path = tmp_path / "modèle.xml"
    path.write_bytes(HOPPING.replace("\n", "\r\n").encode("utf-8-sig"))
    assert cs.Mjcf.from_file(path) == cs.Mjcf.from_string(HOPPING)
