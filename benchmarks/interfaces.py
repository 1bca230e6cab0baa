"""Time whole calls as users make them, each in a new process: cold, warm, and peak memory.

    python benchmarks/interfaces.py [--calls evolve write ...]

Cold is with an empty cache, and warm is the same call again.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

_GRID = "sweep stroke-up --grid fitness.k=10,100 --generations 50 --seeds"
_PYTHON_GRID = "cs.sweep('stroke-up', {'fitness.k': [10, 100]}, generations=50, seeds="

# A command line, and the same work from Python.
CALLS = {
    "help": ("--help", "pass"),
    "evolve": (
        "evolve stroke-up --generations 1",
        "cs.evolve('stroke-up', generations=1, out='run')",
    ),
    "evolve-fetch": (
        "evolve fetch --generations 1",
        "cs.evolve('fetch', generations=1, out='run')",
    ),
    "evaluate": ("evaluate pretrained:stroke-up", "cs.evaluate('pretrained:stroke-up')"),
    "evaluate-large": (
        "evaluate pretrained:stroke-up --trials 2000",
        "cs.evaluate('pretrained:stroke-up', trials=2000)",
    ),
    "evaluate-fetch": ("evaluate pretrained:fetch", "cs.evaluate('pretrained:fetch')"),
    "record": ("plot pretrained:curve", "cs.plot('pretrained:curve')"),
    "animate": ("animate pretrained:fetch --out a.gif", "cs.animate('pretrained:fetch', 'a.gif')"),
    "write": ("write Hello_World! --out a.png", "cs.write('Hello_World!', 'a.png')"),
    "write-long": (
        f"write {'Hello_World!' * 8} --out a.png",
        "cs.write('Hello_World!' * 8, 'a.png')",
    ),
    "sweep": (f"{_GRID} 4", f"{_PYTHON_GRID}4)"),
    "sweep-10x": (f"{_GRID} 40", f"{_PYTHON_GRID}40)"),
    "sweep-gradient": (
        "sweep letter --seeds 8 --generations 50",
        "cs.sweep('letter', seeds=8, generations=50)",
    ),
    "compare": (
        "compare diagonal --seeds 2 --budget 3e6",
        "cs.compare('diagonal', seeds=2, budget=3e6)",
    ),
}


def measure(arguments: list[str], cache: str) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        began, environment = time.perf_counter(), os.environ | {"CTRNN_SYNERGIES_CACHE": cache}
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise SystemExit(log.read())
        return time.perf_counter() - began, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", nargs="+", choices=list(CALLS), default=list(CALLS))
    print("| Call | Cold (s) | Warm (s) | Warm from Python (s) | Peak memory, cold (MB) | Warm |")
    print(f"{'|---' * 6}|")
    for name in parser.parse_args().calls:
        command, code = CALLS[name]
        shell = ["-m", "ctrnn_synergies", *command.split()]
        python = ["-c", f"import ctrnn_synergies as cs; {code}"]
        with tempfile.TemporaryDirectory() as cache:
            times, memories = zip(*(measure(x, cache) for x in (shell, shell, python)), strict=True)
        figures = [*(f"{x:.1f}" for x in times), *(f"{x:.0f}" for x in memories[:2])]
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
