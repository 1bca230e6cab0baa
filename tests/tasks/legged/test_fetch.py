import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.tasks.legged import courses
from ctrnn_synergies.tasks.legged.courses import Course

pytestmark = pytest.mark.usefixtures("quick_compiles")

ROBOTS = ["upright", "splayed", "hexapod"]


def fetch(**changes):
    return cs.configure(cs.Fetch(), {key.replace("__", "."): x for key, x in changes.items()})


def test_the_chapters_controller_has_11_neurons_6_sensors_and_209_genes():
    controller = fetch().controller
    assert (controller.neuron_count, len(controller.sensors), controller.gene_count) == (11, 6, 209)
    module = controller.decode(jnp.zeros(209)).modules["monolith"]
    lows = [float(x.max()) for x in module.numbers[:4]]
    assert lows == pytest.approx([-16, -4, 0.1, -16])
    assert not module.initial_states(jax.random.key(0)).any()
    assert (fetch().body.model.nu, fetch(body__robot="hexapod").controller.neuron_count) == (13, 8)


@pytest.mark.parametrize(
    ("sensors", "count"), [("basic", 5), ("spine", 7), ("rear", 7), ("angles", 19), ("touch", 11)]
)
def test_the_hexapods_sensor_sets(sensors, count):
    assert len(fetch(body__robot="hexapod", sensors=sensors).controller.sensors) == count


@pytest.mark.parametrize("changes", [{"sensors": "spine"}, {"front_raised": True}])
def test_a_quadruped_has_no_spine(changes):
    with pytest.raises(cs.InputError, match=r"spine|hexapod"):
        cs.make_recipe("fetch", settings=changes)


@pytest.mark.parametrize("robot", ROBOTS)
def test_no_sensor_has_a_motors_name_and_so_adds_to_its_command(robot):
    task = fetch(body__robot=robot)
    trial = task.trial_at((1.0, 0.0))
    assert not set(task.sense(trial, 1, *task.start(trial))) & set(task.body.motors)


def test_schedules():
    def left(name, distance):
        places = np.asarray(courses.places(Course(name), distance))
        np.testing.assert_array_equal(places[0], places[1] * (1, -1))
        return places[0]

    assert left("T", 2) == pytest.approx([2, 0])
    assert left("T", 3.92) == pytest.approx([3, 0.92])
    assert left("C", 2.5 * np.pi) == pytest.approx([5, 5])
    assert left("L1", 1) == pytest.approx([0.92388, 0.38268], abs=1e-5)
    assert left("L2", np.sqrt(2)) == pytest.approx([1, 1])
    assert courses.grid().shape == (21, 41, 2)


def test_a_schedule_of_ones_own_keeps_the_presets():
    @cs.settings
    class Backwards(cs.Fetch):
        def places(self, distance):
            return jnp.array([[-distance, 1.0], [-distance, 2.0], [0.0, distance]])

    experiment = cs.make_recipe(Backwards(), "chapter", {"trials.distance": 0.5}).experiment
    trials = cs.Trials.draw(experiment.task.training_trial, jax.random.key(0), 3)
    np.testing.assert_allclose(trials.trial.place, [[-0.5, 1], [-0.5, 2], [0, 0.5]])
    assert experiment.optimiser.name == "hill-climber"


def scored(task, **readings):
    """The score of one step in which the sensors read so."""
    readings = {"up": (0, 0, 1), "object_axis": (0, 0, 1)} | readings
    trial = task.trial_at((0.0, 0.0))
    state, tally = task.start(trial)
    data = np.zeros(len(state.sensordata))
    for name, values in readings.items():
        data[task.body.model.sensor(name).adr[0] :][: np.size(values)] = values
    state = state._replace(sensordata=jnp.array(data))
    score = task.score(trial, state, task.observe(trial, 0, state, {}, tally))
    return float(score.fitness), bool(score.metrics["success"])


def test_fitness_and_success_by_hand():
    task, both = fetch(), {"left_touch": 1, "right_touch": 1}
    tips = {"left_tip": (0, 1, 2), "right_tip": (0, -2.5, 2), "object": (0, 0, 2)}
    assert scored(task, **tips, left_touch=1) == (pytest.approx(0.8 * 0.5), False)
    assert scored(task, **tips, **both, back=(1, 0, 2)) == (pytest.approx(1.8), False)
    lifted = tips | both | {"back": (0.5, 0, 2)}
    assert scored(task, **lifted) == (pytest.approx(1.9), True)
    assert scored(task, **lifted, up=(0, 0, -1)) == (pytest.approx(1.82), False)
    on_the_floor = both | {"object": (0, 0, 0.7), "back": (0.5, 0, 0.7)}
    assert scored(task, **on_the_floor) == (pytest.approx(1.82), False)


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.parametrize("roll", [0, 130, 180])
def test_a_robot_stands_and_a_fallen_one_lies_on_the_floor(robot, roll):
    body = cs.Legged(robot=robot)
    model, data = body.model, mujoco.MjData(body.model)
    low, high = (model.jnt_range[model.actuator_trnid[:, 0]]).T
    data.ctrl = -low / (high - low)
    data.qpos[0], data.qpos[9] = 5, data.qpos[9] + roll / 200
    data.qpos[10:12] = np.cos(np.radians(roll / 2)), np.sin(np.radians(roll / 2))
    mujoco.mj_step(model, data, nstep=1500)
    assert abs(data.qvel[6:9]).max() < 0.02
    assert data.geom_xpos[1:, 2].min() > 0
    assert (abs(data.qpos[9] - body.height) < 0.03) == (roll == 0)
    assert model.jnt_limited[2:].all()
    assert model.actuator_forcelimited.all()


def test_body_genes_build_the_robot_that_mujoco_would_compile():
    body = fetch(body__robot="upright", body__splay=45, body__leg_length=1.2, body__leg_mass=2).body
    model = body.model_with_numbers()
    data = mujoco.MjData(model)
    data.qpos = body.standing(jnp.zeros(2)).qpos
    mujoco.mj_forward(model, data)
    hip, foot = data.body("rear_left_thigh").xpos, data.geom("rear_left_foot").xpos
    assert foot - hip == pytest.approx([0, 0.6 * 0.5**0.5, -0.6 - 0.6 * 0.5**0.5], abs=1e-5)
    assert foot[2] == pytest.approx(0.099, abs=1e-5)
    subtree = model.body_subtreemass.copy()
    mujoco.mj_setConst(model, data)
    np.testing.assert_allclose(subtree, model.body_subtreemass, rtol=1e-6)
    assert model.body("torso").subtreemass == pytest.approx(3 + 0.7 + 8)


def test_each_individual_has_its_own_body_and_the_engines_agree():
    task = fetch(body_genes=["splay", "leg_length"], trials__steps=40)
    genome = task.controller.random_genome(jax.random.key(3))
    genomes = jnp.stack([genome.at[-2:].set(x) for x in (0.1, 0.5, 0.9)])
    trials = cs.Trials.draw(task.training_trial, jax.random.key(0), 1)
    fused, reference = (
        rollout.evaluate(task, genomes, trials, engine=x).fitness[:, 0] for x in ("fused", "mujoco")
    )
    np.testing.assert_allclose(fused, reference, atol=1e-3)
    assert abs(np.diff(reference)).min() > 3e-3
    decoded = task.controller.decode(genomes[0])
    assert rollout.with_traits(task, decoded).body.splay == pytest.approx(-36)
    np.testing.assert_allclose(task.controller.encode(decoded), genomes[0], atol=1e-5)


def test_a_symmetric_controller_answers_a_mirrored_world_with_mirrored_commands():
    controller = fetch(symmetric=True, hidden_neurons=2).controller
    controller = controller.decode(controller.random_genome(jax.random.key(0)))

    def mirrored(signals):
        swap = {"left": "right", "right": "left"}
        return {"_".join(swap.get(x, x) for x in k.split("_")): v for k, v in signals.items()}

    def commands(sensors):
        states = controller.initial_states(jax.random.key(0))
        for _ in range(3):
            states, signals = controller.step(states, sensors, 0.02)
        return {name: float(signals[name]) for name in controller.outputs}

    sensors = dict(zip(sorted(controller.sensors), np.linspace(0, 1, 6), strict=True))
    assert commands(mirrored(sensors)) == pytest.approx(mirrored(commands(sensors)), abs=1e-5)
    assert commands(mirrored(sensors)) != pytest.approx(commands(sensors), abs=1e-2)


def test_a_primed_network_has_a_rhythm_whose_twins_alternate():
    task = cs.make_recipe("fetch", "primed").experiment.task
    first = task.controller.with_modules(task.first_modules())
    module = task.controller.decode(task.controller.encode(first)).modules["monolith"]
    states = cs.simulate(module.network, 0.02, 1000, start=np.eye(15)[11])[500:]
    assert np.ptp(states[:, 11]) > 3
    np.testing.assert_allclose(states[:, 11], -states[:, 12], atol=1e-3)


def test_substeps_shorten_the_physics_step_and_leave_the_controller_alone():
    usual, finer = fetch(), fetch(body__substeps=4)
    assert (finer.body.timestep, finer.physics_steps) == (pytest.approx(0.005), 4)
    assert finer.control_period == pytest.approx(usual.control_period) == pytest.approx(0.02)
