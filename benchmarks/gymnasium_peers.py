"""Time whole generations on Gymnasium's tasks beside EnvPool's bare steps, and race plain MJX.

    pip install envpool
    python benchmarks/gymnasium_peers.py [ID ...]
    python benchmarks/gymnasium_peers.py --race Swimmer-v5 --to 340

EnvPool replays random actions, with no network and no search. The race gives the time to a return
for this library's fused kernel, and for the very same evosax search on plain MJX under XLA.
"""

import argparse
import statistics
import time

import envpool
import numpy as np
import timing

import ctrnn_synergies as cs
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.fuse.cpu import thread_count
from ctrnn_synergies.studies.whole_call import whole_call

IDS = ["Swimmer-v5", "Hopper-v5", "HalfCheetah-v5", "Walker2d-v5"]
# Falls leave lanes idle, so the first generations are timed apart from later ones.
EARLY, LATER, ROUNDS, SECONDS = 10, 80, 3, 2.0


def envpool_steps(name: str, size: int) -> timing.Work:
    envs = envpool.make(name, env_type="gymnasium", num_envs=size, num_threads=thread_count())
    envs.reset()
    actions = np.random.default_rng(0).uniform(-1, 1, (50, size, *envs.action_space.shape))

    def work() -> float:
        for action in actions:
            envs.step(action)
        return size * len(actions)

    return work


class Search:
    def __init__(self, name: str, engine: str = "auto") -> None:
        self.experiment = cs.make_recipe(name, settings={"engine": engine}).experiment
        self.state = generation.init(timing.KEY, self.experiment)

    def __call__(self, count: int = 5) -> float:
        self.state, info = generation.run(timing.KEY, self.state, self.experiment, count)
        return info.steps.sum(dtype=float)


def rates(names: list[str]) -> None:
    print("| Task | Thousand steps/s | EnvPool's | Ratio (range) | In the first generations |")
    print("|---|---|---|---|---|")
    for name in names:
        ours, pools = Search(name), [envpool_steps(name, size) for size in (64, 512)]
        ours(1)
        early = np.divide(*timing.timed(lambda ours=ours: ours(EARLY), 0))
        ours(LATER)
        rounds = [
            [np.divide(*timing.timed(x, SECONDS)) for x in (ours, *pools)] for _ in range(ROUNDS)
        ]
        rate, theirs = (
            statistics.median(map(pick, rounds)) for pick in (lambda x: x[0], lambda x: max(x[1:]))
        )
        low, middle, high = sorted(x[0] / max(x[1:]) for x in rounds)
        print(
            f"| {name} | {rate / 1e3:.0f} | {theirs / 1e3:.1f} | "
            f"{middle:.1f}x ({low:.1f} to {high:.1f}) | {early / theirs:.1f}x |",
            flush=True,
        )


def race(name: str, target: float, patience: float) -> None:
    for engine in ("fused", "xla"):
        began, search, steps = time.perf_counter(), Search(name, engine), 0.0
        while search.state.champion.error > -target and time.perf_counter() - began < patience:
            steps += search(1)
        print(
            f"{engine}: a validation return of {-search.state.champion.error:.0f} after "
            f"{time.perf_counter() - began:.0f} s with compiling, and {steps:.3g} steps",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", default=IDS)
    parser.add_argument("--race", metavar="ID")
    parser.add_argument("--to", type=float, default=340, help="the return to reach")
    parser.add_argument("--patience", type=float, default=3600, help="seconds for each engine")
    arguments = parser.parse_args()
    if arguments.race:
        race(arguments.race, arguments.to, arguments.patience)
    else:
        with whole_call():
            rates(arguments.ids)
