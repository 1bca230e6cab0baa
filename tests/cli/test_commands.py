import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import pytest
from matplotlib.image import imread
from PIL import Image

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.cli import main
from ctrnn_synergies.cli.options import free_folder
from ctrnn_synergies.studies import doctor

pytestmark = pytest.mark.usefixtures("quick_compiles")

# A test runner in the background ignores SIGINT, and its children would inherit that.
INTERRUPTIBLE = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("ctrnn_synergies")
"""


@pytest.fixture
def shell(monkeypatch, capfd, tmp_path):
    """Run a command line in this process. Returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["ctrnn-synergies", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capfd.readouterr())

    return run


def test_a_stroke_from_evolve_to_export(shell):
    Path("mine.toml").write_text("seed = 9\n[fitness]\nk = 7\nk1 = 8\n")
    options = "--preset thesis --generations 2 --config mine.toml --set fitness.k=50 --seed 3"
    status, printed, progress = shell(f"evolve stroke-left {options} --json")
    report = json.loads(printed)
    assert (status, report["out"], report["simulator"]) == (
        0,
        str(Path("runs/stroke-left")),
        "C MuJoCo",
    )
    assert "generation 2/2  fitness" in progress
    stored = cs.load(report["out"]).provenance["settings"]
    assert [stored[key] for key in ("seed", "fitness.k", "fitness.k1")] == [3, 50, 8]

    assert (
        json.loads(shell("resume runs/stroke-left --generations 3 --json")[1])["generations"] == 3
    )
    assert "angle_error" in shell("evaluate runs/stroke-left")[1]
    files = json.loads(shell("plot runs/stroke-left --out pictures --json")[1])["files"]
    assert [imread(file).std() > 0.01 for file in files] == [True, True]
    assert shell("export runs/stroke-left left.ns")[0] == 0
    assert len(Path("left.ns").read_text().split()) == 1 + 3 * 13 + 13 * 13 + 3 + 2


def test_commands_that_start_together_get_a_folder_each(shell):
    with free_folder("a:b") as first, free_folder("a:b") as second:
        assert (first, second) == (Path("runs/a-b"), Path("runs/a-b-2"))
        (second / "run.json").touch()
    assert list(Path("runs").iterdir()) == [second]  # one that stayed empty is given up


def test_the_doctor_reports_each_engine_and_fails_with_a_bad_one(shell, monkeypatch):
    for name, value in {"_SECONDS_PER_TIMING": 0.01, "_SMALL": 8, "_LARGE_ON_CPU": 8}.items():
        monkeypatch.setattr(doctor, name, value)
    status, printed, _ = shell("doctor")
    assert (status, printed.count(": ok")) == (0, 3 if jax.default_backend() == "cpu" else 5)
    assert f"jax {jax.__version__}" in printed
    evaluate = rollout.evaluate

    def faulty(*args, engine):
        if engine == "xla":
            raise RuntimeError("out of\nmemory")
        scores = evaluate(*args, engine=engine)
        return scores._replace(error=scores.error * (1.01 if engine == "fused" else 1))

    monkeypatch.setattr(rollout, "evaluate", faulty)
    status, printed, _ = shell("doctor --json")
    verdicts = [row["verdict"] for row in json.loads(printed)["engines"][:3]]
    assert (status, verdicts) == (1, ["ok", "failed: out of memory", "differs from C MuJoCo"])


def test_simulate_and_sweep(shell):
    Path("one.ns").write_text("1  0.5  0  1  0")
    printed = shell("simulate one.ns --dt 0.25 --steps 2 --input 4 --json")[1]
    assert json.loads(printed)["states"] == [3.0]
    line = "sweep toy_task:Push --grid bonus=0,1 --seeds 2 --population 16 --generations 2 --json"
    report = json.loads(shell(line)[1])
    assert (report["runs"], len(report["settings"])) == (4, 2)
    assert len(Path(report["results"]).read_text().splitlines()) == 5
    assert json.loads(shell(line)[1]) == report


def test_write_and_animate(shell):
    Path("tick.json").write_text("[[[0, 0.3], [0.3, 0], [1, 1]]]")
    report = json.loads(shell("write --polylines tick.json --out tick.csv --json")[1])
    assert report["worst_error"] < 0.06
    assert len(Path("tick.csv").read_text().splitlines()) == 1 + report["steps"]
    assert shell("animate pretrained:stroke-up --out up.gif")[0] == 0
    film = Image.open("up.gif")
    first = film.convert("RGB").tobytes()
    film.seek(film.n_frames - 1)
    assert film.convert("RGB").tobytes() != first


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evolve stroke-up --set fitness.kay=1", "Unknown setting 'fitness.kay'"),
        ("evolve stroke-up --set fitness.k", "Expected KEY=VALUE"),
        ("evolve stroke-up --set fitness.k=nan", "fitness.k = nan"),
        ("evolve stroke-up --set network.min_time_constant=0.001", "below the time step"),
        ("evolve stroke-up --population 2000000000", "population = 2000000000"),
        ("evolve stroke-up --config missing.toml", "No such file or directory: missing.toml"),
        ("evolve scribble", "Unknown task 'scribble'"),
        ("sweep stroke-up --grid fitness.k=1,x", "fitness.k = 'x'"),
        ("compare stroke-up", "has no modules to evolve first"),
        ("compare diagonal --budget 1e6 --generations 3", "Give one"),
        ("reproduce everything", "Choose from thesis"),
        ("animate pretrained:stroke-up --out up.avi", "A film is a .gif or .mp4 file"),
        ("animate pretrained:stroke-up --out up.gif --place 1 1", "films take no option place"),
        ("resume nowhere", "nowhere is not a run folder"),
        ("evaluate pretrained:scribble", "There is no pretrained:scribble"),
    ],
)
def test_bad_input_exits_with_one_message_and_leaves_nothing(line, message, shell):
    status, printed, complaint = shell(line)
    assert (status, printed, complaint.count("\n")) == (2, "", 1)
    assert message in complaint
    assert not list(Path().iterdir())


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_a_real_ctrl_c_says_how_to_resume(tmp_path):
    arguments = ["evolve", "toy_task:Push", "--generations", "9000000", "--out", str(tmp_path)]
    command, folder = [sys.executable, "-c", INTERRUPTIBLE, *arguments], Path(__file__).parents[1]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
    try:
        assert any(line.startswith("generation") for line in process.stderr)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        complaint = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    assert process.returncode == 130
    assert "ctrnn-synergies resume" in complaint
    assert "Traceback" not in complaint
    done = len(cs.load(tmp_path).history)
    assert len(cs.resume(tmp_path, generations=done + 2).history) == done + 2


def test_help_needs_no_jax_and_importing_is_silent_and_changes_nothing():
    code = """
import sys, ctrnn_synergies.cli
assert "jax" not in sys.modules
import jax, matplotlib
snapshot = lambda: (dict(jax.config.values), dict(dict.items(matplotlib.rcParams)))
before = snapshot()
from ctrnn_synergies import *
import ctrnn_synergies.tasks.arm.pen_paths
after = snapshot()
assert all(new[key] == old[key] for old, new in zip(before, after) for key in old)
"""
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")
