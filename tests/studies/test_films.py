import contextlib
import types

import imageio_ffmpeg
import mujoco.viewer
import numpy as np
import processes
import pytest
from PIL import Image
from small_tasks import Slide

import ctrnn_synergies as cs
from ctrnn_synergies.plots import films, viewer

pytestmark = [
    pytest.mark.usefixtures("quick_compiles"),
    pytest.mark.filterwarnings("ignore:os.fork"),
]  # by the reader


@pytest.fixture(scope="module")
def result():
    problem = cs.Problem(Slide())
    return problem.result(problem.random_genomes(1)[0])


def read_mp4(path):
    facts, *frames = imageio_ffmpeg.read_frames(str(path))
    return facts, [np.frombuffer(x, np.uint8).reshape(*facts["size"][::-1], 3) for x in frames]


def test_an_mp4_has_the_frames_colours_and_pace_whatever_their_size(tmp_path):
    colours = [(200, 30, 30), (30, 200, 30), (30, 30, 200)]
    frames = (Image.new("P", (33, 21), colour) for colour in colours)
    facts, seen = read_mp4(films.save_frames(frames, tmp_path / "-a film.MP4", 0.05))
    assert (facts["fps"], facts["codec"]) == (20, "h264")
    np.testing.assert_allclose([frame[10, 10] for frame in seen], colours, atol=6)


def test_a_champion_is_filmed_as_an_mp4_that_a_notebook_plays(result, tmp_path):
    film = cs.animate(result, tmp_path / "film.mp4")
    assert len(read_mp4(film)[1]) == 17
    assert film._repr_html_().startswith("<video")
    with pytest.raises(cs.InputError, match=r"\.gif or \.mp4 file, not 'film.avi'"):
        cs.animate(result, tmp_path / "film.avi")


def test_the_viewer_is_shown_the_trial_from_start_to_end(result, monkeypatch):
    seen = []

    class Window(contextlib.nullcontext):
        lock = contextlib.nullcontext

        def __init__(self, model, data):
            super().__init__()
            self.sync = lambda: seen.append(data.qpos[0])

        def is_running(self):
            return len(seen) < 50

    clock = types.SimpleNamespace(monotonic=lambda: 0.0201 * len(seen), sleep=lambda _: None)
    monkeypatch.setattr(viewer, "time", clock)
    monkeypatch.setattr(viewer, "require_display", lambda: None)
    monkeypatch.setattr(mujoco.viewer, "launch_passive", Window)
    cs.view(result)
    np.testing.assert_array_equal(seen, cs.record(result).body.qpos[0, :, 0])


def test_view_says_so_where_there_is_no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)
    process = processes.start("-m", "ctrnn_synergies", "view", "pretrained:stroke-up")
    message = process.communicate()[1]
    assert (process.returncode, "needs a display" in message, "animate" in message) == (
        2,
        True,
        True,
    )
