"""Throughput against batch size on the arm, and how far the kernel is from the arithmetic peak.

python benchmarks/scaling.py docs/images/scaling.png
"""

import functools
import statistics
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import peers
import timing

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.fuse import fuse
from ctrnn_synergies.fuse.program import build_program
from ctrnn_synergies.plots import figures

SIZES = (2, 8, 32, 128, 1024, 8192)
EXPERIMENT = cs.make_recipe("stroke-up", "thesis", {"trials_per_evaluation": 1}).experiment
CONTENDERS = {
    "this library": functools.partial(timing.library, "auto"),
    "C MuJoCo, physics alone": peers.c_physics,
    "plain MJX with evosax": peers.plain_mjx,
}


def rate(work: timing.Work) -> float:
    work()
    turns = [timing.timed(work, 0.5) for _ in range(3)]
    return statistics.median(steps / seconds for steps, seconds in turns)


def peak_flops(lanes: int = 1024, chains: int = 12, rounds: int = 100_000) -> float:
    """Of a kernel that does nothing but independent multiply-adds, all in registers."""

    def spin(x: jax.Array, factor: jax.Array) -> jax.Array:
        return jax.lax.scan(lambda x, _: (x * factor + factor, None), x, length=rounds)[0]

    kernel, x = jax.jit(jax.vmap(fuse(spin))), jnp.full((lanes, chains), 0.5)
    return rate(lambda: kernel(x, x[:, 0]).block_until_ready().size * 2 * rounds)


def operations_per_step() -> tuple[int, int]:
    """Float arithmetic, and all operations, in a step with one Newton iteration: the usual one."""
    task = EXPERIMENT.task
    controller = task.controller.decode(task.controller.random_genome(timing.KEY))
    trials = cs.Trials(task.training_trial(timing.KEY, 0), timing.KEY)
    episode = rollout.trials.episode_of(task, controller, trials)._replace(key=None)
    run = rollout.engines.on_engine("xla", rollout.closed_loop.run)
    plans = build_program(jax.make_jaxpr(run)(episode)).placement.loops.values()
    regions = [x for plan in plans if plan.body.depth <= 2 for x in (plan.setup, plan.body)]
    nodes = [node for region in regions if region.depth for node in region.nodes]
    arithmetic = ("add", "mul", "div", "sqrt")
    return sum(node.op in arithmetic and node.dtype.kind == "f" for node in nodes), len(nodes)


def main() -> None:
    rates = {name: [] for name in CONTENDERS}
    for size in SIZES:
        for name, make in CONTENDERS.items():
            rates[name].append(rate(make(cs.configure(EXPERIMENT, {"population": size}))))
    figure = figures.new_figure("Whole generations of the thesis's stroke", 7, 4)
    axes = figure.subplots()
    for name, line in rates.items():
        print(f"{name}, million steps/s:", *(f"{x / 1e6:.3g}" for x in line))
        axes.loglog(SIZES, line, "o-", label=name)
    axes.set(xlabel="rollouts in a generation", ylabel="steps per second")
    axes.legend(frameon=False)
    figures.save(figure, Path(sys.argv[1]))
    (flops, operations), peak = operations_per_step(), peak_flops()
    used = flops * max(rates["this library"])
    print(f"{flops} of a step's {operations} operations are float arithmetic")
    print(f"{used / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s: {used / peak:.0%}")


if __name__ == "__main__":
    main()
