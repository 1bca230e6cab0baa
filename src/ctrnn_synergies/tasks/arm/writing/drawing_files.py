"""Read a drawing as polylines whose unit is a capital's height, from JSON or SVG."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import svgelements as svg

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.files import read_text
from ctrnn_synergies.tasks.arm.writing import polylines

_SVG_CAPITALS = 3.0  # the longer side of an SVG drawing
_MAX_SVG_BYTES, _MAX_SVG_ELEMENTS, _MAX_PATH_CHARACTERS = 2**26, 10_000, 200_000
_POINTS_PER_CURVE = 128  # before it is thinned
_SPACING = 0.01  # between the points of a curve, as a share of the drawing's size
_NEVER_DRAWN = ("marker", "mask", "symbol")  # unless something uses them


def read_drawing(path: str | Path) -> list[Any]:
    path = Path(path)
    return _read_svg(path) if path.suffix.lower() == ".svg" else _read_json(path)


def _read_json(path: Path) -> list[Any]:
    try:
        lines = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(lines, list):
        raise InputError(f"{path} must hold a list of lines, each a list of [x, y] points.")
    return lines


def _read_svg(path: Path) -> list[np.ndarray]:
    """The outline of every visible shape, the right way up."""
    try:
        document = svg.SVG.parse(_prepared(path), reify=False, on_error="raise")
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, RecursionError) as error:
        cause = str(error) or "a path is malformed"
        raise InputError(f"{path} is not valid SVG: {cause}.") from None
    outlines = [line for shape in _shapes(document, path) for line in _outlines(shape)]
    extent = np.ptp(np.vstack([x for line in outlines for x in line] or [(0, 0)]), axis=0).max()
    if not 0 < extent < np.inf:
        raise InputError(f"{path} has no visible lines or shapes.")

    def thinned(segment: np.ndarray) -> np.ndarray:
        count = 4 + int(polylines.distances_along(segment)[-1] / (_SPACING * extent))
        return (
            segment if len(segment) == 2 else polylines.points_at(segment, np.linspace(0, 1, count))
        )

    scale = np.array([1, -1]) * _SVG_CAPITALS / extent
    return [scale * np.vstack([line[0][:1], *(thinned(x)[1:] for x in line)]) for line in outlines]


def _prepared(path: Path) -> io.BytesIO:
    """The file within its limits, and without what svgelements would draw by mistake."""
    if path.stat().st_size > _MAX_SVG_BYTES:
        raise InputError(f"{path} is larger than the limit of {_MAX_SVG_BYTES:,} bytes.")
    root = ElementTree.parse(path).getroot()
    elements = list(root.iter())
    characters = sum(len(x.get("d", "")) + len(x.get("points", "")) for x in elements)
    if len(elements) > _MAX_SVG_ELEMENTS or characters > _MAX_PATH_CHARACTERS:
        raise InputError(
            f"{path} is past the limit of {_MAX_SVG_ELEMENTS:,} elements and "
            f"{_MAX_PATH_CHARACTERS:,} characters of path data. Simplify it."
        )
    for parent in elements:
        for place, child in enumerate(parent):
            kind = child.tag.rpartition("}")[2]
            if kind in _NEVER_DRAWN:
                parent[place] = ElementTree.Element("defs")
                parent[place].append(child)
            elif kind == "flowRoot":  # Inkscape's text in a frame
                child.tag, child.text = "text", "".join(child.itertext()).strip()
                del child[:]
    return io.BytesIO(ElementTree.tostring(root))


def _shapes(element: Any, path: Path) -> Iterator[Any]:
    if isinstance(element, svg.Group | svg.Use):
        for child in element:
            yield from _shapes(child, path)
    elif element is None or element.values.get("visibility") in ("hidden", "collapse"):
        return
    elif isinstance(element, svg.Image) or (isinstance(element, svg.Text) and _has_words(element)):
        raise InputError(
            f"{path} has text or a bitmap, which a pen cannot follow. Remove it, or convert it to "
            "paths: Object to Path in Inkscape, or Create Outlines in Illustrator."
        )
    elif isinstance(element, svg.Shape) and any(
        paint is not None and paint.value is not None for paint in (element.fill, element.stroke)
    ):
        yield element


def _has_words(text: Any) -> bool:
    return bool(text.text and text.text.strip())


def _outlines(shape: Any) -> Iterator[list[np.ndarray]]:
    """Each of a shape's unbroken lines, as the points of its segments."""
    m, line = shape.transform, list[np.ndarray]()
    for segment in (*shape.segments(transformed=False), svg.Move()):
        if isinstance(segment, svg.Move):
            if line:
                yield line
            line = []
        else:
            count = 2 if isinstance(segment, svg.Linear) else _POINTS_PER_CURVE
            # Points are transformed, since an arc does not keep its form under a skew.
            points = np.array(segment.npoint(np.linspace(0, 1, count)), float)
            line.append(points @ [[m.a, m.b], [m.c, m.d]] + (m.e, m.f))
