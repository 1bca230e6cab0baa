"""Films of any body, frame by frame. The sketch needs no display and no OpenGL."""

import itertools
from collections.abc import Iterator
from typing import Literal

import mujoco
import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from ctrnn_synergies.bodies.body import Body
from ctrnn_synergies.errors import InputError

Renderer = Literal["sketch", "mujoco"]

WIDTH, HEIGHT = 560, 380
_AZIMUTH, _ELEVATION = 115.0, -22.0
_GEOM = mujoco.mjtGeom
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_RING = np.array([(np.cos(a), np.sin(a)) for a in np.linspace(0, 2 * np.pi, 12, endpoint=False)])
_BALL = np.array([(*(r * xy), z) for xy in _RING for r, z in ((1, 0), (0.7, 0.7), (0.7, -0.7))])
_HIDDEN_GROUP = 3  # as in MuJoCo's viewer


def film(body: Body, positions: np.ndarray, renderer: Renderer) -> Iterator[Image.Image]:
    """A frame for each `qpos`, from a camera that follows the bodies' centre of mass."""
    if renderer not in ("sketch", "mujoco"):
        raise InputError(f"Unknown renderer {renderer!r}. Choose from sketch, mujoco.")
    model = body.model_with_numbers()
    data = mujoco.MjData(model)

    def poses() -> Iterator[np.ndarray]:
        for data.qpos in positions:
            mujoco.mj_forward(model, data)
            yield data.subtree_com[0] * (1, 1, 0) + (0, 0, data.subtree_com[0, 2] / 2)

    reach = 1.6 * model.stat.extent
    if renderer == "sketch":
        yield from (_sketch(model, data, focus, reach) for focus in poses())
        return
    if not model.nlight:  # the default headlight alone leaves the scene nearly black
        model.vis.headlight.ambient, model.vis.headlight.diffuse = 0.5, 0.8
    camera = mujoco.MjvCamera()
    camera.azimuth, camera.elevation, camera.distance = _AZIMUTH, _ELEVATION, reach
    try:
        view = mujoco.Renderer(model, HEIGHT, WIDTH)
    except Exception as error:  # each OpenGL backend fails with its own kind
        raise InputError(
            f"MuJoCo's renderer needs OpenGL ({error}). Set MUJOCO_GL to egl or osmesa, or use "
            "the renderer sketch."
        ) from None
    with view:
        for camera.lookat in poses():
            view.update_scene(data, camera)
            yield Image.fromarray(view.render())


def _surface(kind: mujoco.mjtGeom, size: np.ndarray) -> np.ndarray:
    """Points whose hull is a geom, in its own frame."""
    ends = np.array([(0, 0, -size[1]), (0, 0, size[1])])[:, None]
    if kind == _GEOM.mjGEOM_CAPSULE:
        return (size[0] * _BALL + ends).reshape(-1, 3)
    if kind == _GEOM.mjGEOM_CYLINDER:
        return (size[0] * np.pad(_RING, ((0, 0), (0, 1))) + ends).reshape(-1, 3)
    if kind == _GEOM.mjGEOM_SPHERE:
        return size[0] * _BALL
    return size * (_BALL if kind == _GEOM.mjGEOM_ELLIPSOID else _CORNERS)


def _sketch(
    model: mujoco.MjModel, data: mujoco.MjData, focus: np.ndarray, reach: float
) -> Image.Image:
    """Each geom's outline and shadow, from the furthest to the nearest, over a metre grid."""
    turn, tilt = np.radians([_AZIMUTH, _ELEVATION])
    ahead = np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
    right = np.array([np.sin(turn), -np.cos(turn), 0])
    to_screen = WIDTH / reach * np.stack([right, np.cross(ahead, right)], axis=1)
    image = Image.new("P", (WIDTH, HEIGHT), (255, 255, 255))
    pen = ImageDraw.Draw(image)

    def seen(points: np.ndarray) -> np.ndarray:
        return (points - focus) @ to_screen + (WIDTH / 2, HEIGHT / 2)

    def outline(points: np.ndarray) -> list[float]:
        flat = seen(points)
        return flat[ConvexHull(flat, qhull_options="QJ").vertices].ravel().tolist()

    span = np.ceil(2 * reach)
    for offset, axes in itertools.product(np.arange(-span, span + 1), ([0, 1, 2], [1, 0, 2])):
        line = np.array([(offset, -span, 0), (offset, span, 0)])[:, axes]
        pen.line(seen(line + np.round(focus) * (1, 1, 0)).ravel().tolist(), (215, 215, 215))
    shown = (model.geom_type > int(_GEOM.mjGEOM_HFIELD)) & (model.geom_group < _HIDDEN_GROUP)
    shapes = {
        n: _surface(_GEOM(model.geom_type[n]), model.geom_size[n])
        @ data.geom_xmat[n].reshape(3, 3).T
        + data.geom_xpos[n]
        for n in sorted(np.flatnonzero(shown), key=lambda n: -data.geom_xpos[n] @ ahead)
    }
    for points in shapes.values():
        pen.polygon(outline(points * (1, 1, 0)), (200, 200, 200))
    for n, points in shapes.items():
        colour = tuple(int(255 * x) for x in model.geom_rgba[n, :3])
        pen.polygon(outline(points), colour, (20, 30, 60))
    return image
