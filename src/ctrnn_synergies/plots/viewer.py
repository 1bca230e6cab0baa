"""Replay a body's motion in MuJoCo's own viewer."""

import time
import warnings

import mujoco
import numpy as np

from ctrnn_synergies.errors import InputError

_SECONDS_PER_FRAME = 1 / 60
_PAUSE = 1.0  # seconds on the last pose, before the trial starts again


def require_display() -> None:
    """Without one, the viewer's thread dies and its caller waits for ever."""
    import glfw

    with warnings.catch_warnings(action="ignore"):  # GLFW reports each error as a warning too
        window = None
        if glfw.init():
            glfw.window_hint(glfw.VISIBLE, False)
            window = glfw.create_window(1, 1, "", None, None)
        glfw.terminate()
    if not window:
        raise InputError(
            "MuJoCo's viewer needs a display with OpenGL, and there is none here. To make a film "
            "instead, use: ctrnn-synergies animate SOURCE --out film.mp4"
        )


def replay(model: mujoco.MjModel, positions: np.ndarray, period: float) -> None:
    """Show each `qpos` for `period` seconds, over and over, until the window is closed."""
    from mujoco import viewer

    data = mujoco.MjData(model)
    try:
        window = viewer.launch_passive(model, data)
    except RuntimeError as error:  # macOS gives windows to the main thread only
        raise InputError(f"{error}. Use: mjpython -m ctrnn_synergies view SOURCE") from None
    with window:
        began, length = time.monotonic(), len(positions) * period + _PAUSE
        while window.is_running():
            step = min(int((time.monotonic() - began) % length / period), len(positions) - 1)
            with window.lock():
                data.qpos, data.time = positions[step], step * period
                mujoco.mj_forward(model, data)
            window.sync()
            time.sleep(_SECONDS_PER_FRAME)
