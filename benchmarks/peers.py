"""What a researcher would write without this library, made as fast as each tool allows."""

import jax
import jax.numpy as jnp
import numpy as np
from evosax.algorithms import SimpleGA
from mujoco.batch import Batch
from timing import KEY, Work

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.bodies.mjx_step import mjx

_RECORDED_CONTROLLERS, _RECORDED_STEPS, _MAX_C_BATCH = 16, 300, 1024


def plain_mjx(experiment: cs.Experiment) -> Work:
    """MJX at its best under evosax: a cut-down solver, trials of one length, a trivial fitness.

    The body, the batch and the networks' sizes are the experiment's. Trials are cut short, so that
    a generation takes seconds.
    """
    task, size, count = experiment.task, experiment.population, experiment.trials_per_evaluation
    model = task.body.model_with_numbers()
    model.opt.iterations, model.opt.ls_iterations = 2, 4
    body, blank = mjx.put_model(model, impl="jax"), mjx.make_data(model, impl="jax")
    steps = int(np.clip(4e5 / (size * count * model.nv), 10, min(task.longest_trial, 1000)))
    modules = task.controller.modules.values()
    frozen = [m.network.weights for m in modules if m.parameters is not None]
    shapes = [jnp.zeros((m.wiring.size,) * 2) for m in modules if m.parameters is None]
    starts = jax.jit(jax.vmap(lambda x: task.start(x)[0].qpos))(_trials(task, count).trial)

    def trial(evolved: list[jax.Array], qpos: jax.Array) -> jax.Array:
        networks = evolved + frozen

        def advance(_: int, carry: tuple) -> tuple:
            physics, states = carry
            rates = [jax.nn.sigmoid(x) for x in states]
            controls = sum(jnp.resize(x[::-1], model.nu) - 0.5 for x in rates)
            after = mjx.step(body, blank.replace(ctrl=controls, **physics))
            drives = (
                (x @ w).at[:2].add(after.qpos[:2]) for x, w in zip(rates, networks, strict=True)
            )
            states = [x + (drive - x) / 20 for x, drive in zip(states, drives, strict=True)]
            return {name: getattr(after, name) for name in physics}, states

        physics = {"qpos": qpos, "qvel": blank.qvel, "qacc_warmstart": blank.qvel}
        start = physics, [jnp.zeros(len(w)) for w in networks]
        return jax.lax.fori_loop(0, steps, advance, start)[0]["qpos"][0]

    search = SimpleGA(size, shapes)
    first = [jax.random.normal(KEY, (size, *x.shape)) for x in shapes]
    state = _settled(search.init(KEY, first, jnp.zeros(size), search.default_params))
    state = jax.device_put(state, jax.devices()[0])  # where a generation leaves it

    @jax.jit
    def generation(state: object) -> object:
        key = jax.random.fold_in(KEY, state.generation_counter)
        population, state = search.ask(key, state, search.default_params)
        costs = jax.vmap(jax.vmap(trial, (None, 0)), (0, None))(population, starts).mean(axis=1)
        return _settled(search.tell(key, population, costs, state, search.default_params)[0])

    def work() -> float:
        nonlocal state
        state = jax.block_until_ready(generation(state))
        return size * count * steps

    return work


def c_physics(experiment: cs.Experiment, genomes: jax.Array | None = None) -> Work:
    """A bound on anything built on C MuJoCo: it replays controls, with no network or fitness.

    They are those of a generation of `genomes`, or else of a few random ones in one trial.
    """
    task, rollouts = experiment.task, experiment.population * experiment.trials_per_evaluation
    size, trials = min(rollouts, _MAX_C_BATCH), _trials(task, experiment.trials_per_evaluation)
    if genomes is None:
        keys, trials = jax.random.split(KEY, _RECORDED_CONTROLLERS), _trials(task, 1)
        genomes = jax.vmap(task.controller.random_genome)(keys)
    decode = jax.jit(task.controller.decode)
    steps = min(_RECORDED_STEPS, int(trials.trial.steps[0]))
    records = [
        rollout.record(task, decode(x), trials, engine="mujoco", steps=steps, keep=step_inputs)[1]
        for x in genomes
    ]
    rows = np.arange(size) % (len(records) * len(trials.key))
    states, controls = jax.tree.map(lambda *parts: np.concatenate(parts)[rows], *records)
    script = controls.swapaxes(0, 1).copy()
    batch = Batch(task.body.model_with_numbers(), size)
    positions, inputs = batch.bind("qpos"), batch.bind("ctrl")

    def work() -> float:
        batch.reset()
        positions[:] = states.qpos[:, 0]
        for inputs[:] in script:
            batch.step(nstep=task.physics_steps)
        return size * len(script)

    return work


def _settled(state: object) -> object:
    """Without weak types, which would cost a second compile."""
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), state)


def _trials(task: cs.Task, count: int) -> cs.Trials:
    return jax.jit(lambda: cs.Trials.draw(task.training_trial, KEY, count))()


def step_inputs(task: cs.Task, moment: rollout.Moment) -> tuple:
    return moment.body, task.body.controls(moment.body, moment.signals)
