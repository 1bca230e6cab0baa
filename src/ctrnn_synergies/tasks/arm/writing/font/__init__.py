"""Single-stroke glyphs for printable ASCII, in capital heights from the baseline's left end."""

import functools
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ctrnn_synergies.errors import InputError

FONTS = {"print": "futural.jhf", "script": "cursive.jhf"}

_ORIGIN, _BASELINE, _CAPITAL = ord("R"), 9, 21  # Hershey's y runs downwards


class Glyph(NamedTuple):
    strokes: tuple[np.ndarray, ...]  # each [point, 2]
    width: float


@functools.cache
def _glyphs(font: str) -> dict[str, Glyph]:
    glyphs = {}
    lines = Path(__file__).with_name(FONTS[font]).read_text().splitlines()
    for code, line in zip(range(ord(" "), ord("~") + 1), lines, strict=False):
        left, right = (ord(margin) - _ORIGIN for margin in line[8:10])
        pairs = zip(line[10::2], line[11::2], strict=True)
        strokes = [
            np.array([(ord(x) - _ORIGIN - left, _BASELINE + _ORIGIN - ord(y)) for x, y in run])
            for lifted, run in itertools.groupby(pairs, (" ", "R").__eq__)
            if not lifted
        ]
        glyphs[chr(code)] = Glyph(tuple(x / _CAPITAL for x in strokes), (right - left) / _CAPITAL)
    return glyphs


def glyph(character: str, font: str = "print") -> Glyph:
    if character not in _glyphs(font):
        raise InputError(
            f"There is no glyph for {character!r} (U+{ord(character):04X}). The font has printable "
            "ASCII only."
        )
    return _glyphs(font)[character]


@functools.cache
def unbroken(character: str) -> np.ndarray | None:
    """The glyph as one line from (0, 0), if its strokes meet end to end."""

    def extended(line: np.ndarray, rest: list[np.ndarray]) -> np.ndarray | None:
        for place, way in itertools.product(range(len(rest)), (1, -1)):
            stroke = rest[place][::way]
            if not len(line) or np.array_equal(line[-1], stroke[0]):
                whole = extended(np.vstack([line[:-1], stroke]), rest[:place] + rest[place + 1 :])
                if whole is not None:
                    return whole
        return None if rest or not len(line) else line - line[0]

    return extended(np.empty((0, 2)), list(glyph(character).strokes))
