"""The thesis's whole experiment on C MuJoCo and NumPy, checked to give the library's fitness."""

import itertools

import jax
import numpy as np
from mujoco.batch import Batch
from scipy.special import expit
from timing import KEY, Work

from ctrnn_synergies import Experiment, Stroke, Trials, rollout
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.tasks.arm.body import SEGMENT
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP, SAMPLE_EVERY


def c_with_numpy(experiment: Experiment) -> Work:
    task, size, count = experiment.task, experiment.population, experiment.trials_per_evaluation
    peer, numbers = NumPyRollouts(task, size, count), itertools.count()
    draw = jax.jit(lambda key: Trials.draw(task.training_trial, key, count))
    state = generation.init(KEY, experiment).optimiser
    ours = rollout.evaluate(task, state.ranked, draw(KEY)).fitness
    theirs = peer.fitness(state.ranked, draw(KEY))
    # A few of a large random network's trials are chaotic.
    assert np.isclose(theirs, ours, atol=1e-3).mean() > 0.95, "the peer's task differs"

    def work() -> float:
        nonlocal state
        trial_key, key = jax.random.split(jax.random.fold_in(KEY, next(numbers)))
        trials = draw(trial_key)
        state, _ = experiment.optimiser.step(
            key, state, lambda genomes: (peer.fitness(genomes, trials).mean(axis=1), None)
        )
        return float(trials.trial.steps.sum()) * size

    return work


class NumPyRollouts:
    """The thesis's stroke fitness on `mujoco.batch`, with the network in NumPy."""

    def __init__(self, task: Stroke, population: int, trial_count: int) -> None:
        self.task, self.shape = task, (trial_count, population)
        self.batch = Batch(task.body.model_with_numbers(), population * trial_count)

        def prepare(genome: jax.Array, key: jax.Array) -> tuple:
            controller = task.controller.decode(genome)
            module = controller.modules[task.direction]
            return module.network, module.numbers, controller.initial_states(key)[task.direction]

        self.prepare = jax.jit(jax.vmap(jax.vmap(prepare, (0, None)), (None, 0)))

    def fitness(self, genomes: jax.Array, trials: Trials) -> np.ndarray:
        """[individual, trial]. A simulation is stepped only until its own trial ends."""
        network, numbers, neurons = jax.tree.map(
            lambda x: np.array(x).reshape(-1, *x.shape[2:]), self.prepare(genomes, trials.key)
        )
        posture, (onset, duration, steps), *_ = jax.tree.map(
            lambda x: np.repeat(np.asarray(x), self.shape[1], axis=0), trials.trial
        )
        clock = np.arange(steps.max())[:, None]
        signal = (clock >= onset) & (clock < onset + duration)
        angles, torques = np.empty((2, steps.max(), len(steps), 2))
        self.batch.reset()
        qpos, ctrl = self.batch.bind("qpos")[:, :2], self.batch.bind("ctrl")[:, :2]
        qpos[:] = posture
        leak, running, endings = 0.01 / network.time_constants, None, set(steps.tolist())
        for step in range(steps.max()):
            if step in endings:
                running = np.flatnonzero(steps > step)
            rates = expit(neurons + network.biases)
            drive = (rates[:, None] @ network.weights)[:, 0]
            drive[:, :2] += numbers.sensor_gains[:, :2] * qpos
            drive[:, 2] += numbers.sensor_gains[:, 2] * signal[step]
            neurons += leak * (drive - neurons)
            ctrl[:] = torques[step] = numbers.motor_gains * (rates[:, -4::2] - rates[:, -3::2])
            self.batch.step(running)
            angles[step] = qpos
        scores = [
            self._score(angles[:end, n], torques[:end, n], onset[n], duration[n])
            for n, end in enumerate(steps)
        ]
        return np.reshape(scores, self.shape).T

    def _score(self, angles: np.ndarray, torques: np.ndarray, onset: int, duration: int) -> float:
        constants, effort = self.task.fitness, abs(torques).sum(axis=1)
        effort[onset : onset + duration] = 0
        hand = SEGMENT * np.exp(1j * angles[onset - 1 : onset + duration].cumsum(axis=1)).sum(
            axis=1
        )
        line = (hand[1:] - hand[0]) / complex(*self.task.heading.tolist())
        sampled = line[::SAMPLE_EVERY]
        (xx, xy), (_, yy) = np.cov(sampled.real, sampled.imag, bias=True)
        slope = xy / max(xx, 1e-12)
        reach = max(0, 1 - abs(1 - line[-1].real / (duration * LENGTH_PER_STEP)))
        faults = (1 + constants.k1 * np.arctan(slope) ** 2) * (1 + constants.k2 * (yy - slope * xy))
        return np.mean(1 / (1 + constants.k * effort)) * reach / faults
