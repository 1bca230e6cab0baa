"""How well each writer follows text and drawings that it never trained on, in C MuJoCo.

python benchmarks/handwriting.py [FOLDER_FOR_PICTURES]
"""

import string
import sys
from pathlib import Path

import numpy as np

import ctrnn_synergies as cs

TEXT = "\n".join([string.ascii_uppercase, string.ascii_lowercase, string.digits])
TURNS = np.linspace(0, 1, 400)


def curve(radii: np.ndarray, angles: np.ndarray) -> list[np.ndarray]:
    return [np.c_[radii * np.cos(angles), radii * np.sin(angles)]]


DRAWINGS = {
    "star": curve(np.full(6, 1.5), np.arange(6) * 0.8 * np.pi),
    "spiral": curve(0.1 + 1.4 * TURNS, 8 * np.pi * TURNS),
    "flower": curve(1.5 * np.cos(5 * np.pi * TURNS), np.pi * TURNS),
    "house": [
        [(0, 2), (0, 0), (2, 0), (2, 2), (0, 2), (1, 3), (2, 2)],
        [(0.7, 0), (0.7, 1), (1.3, 1), (1.3, 0)],
    ],
}
WRITERS = {
    "default": {},
    "monolith": {"writer": "pretrained:writer-monolith"},
    "steering": {"writer": "pretrained:steering"},
    "blind": {"feedback": False},
}

for name, options in WRITERS.items():
    pages = {font: cs.write(TEXT, font=font, columns=30, **options) for font in ("print", "script")}
    drawn = {title: cs.write(lines, **options) for title, lines in DRAWINGS.items()}
    groups = {**{font: [page] for font, page in pages.items()}, "drawings": drawn.values()}
    for kind, writings in groups.items():
        errors = np.concatenate([x.errors for x in writings])
        excess = max((x.excess_ink for x in writings), key=abs)
        figures = f"mean {errors.mean():.2%}, worst {errors.max():.2%}, excess ink {excess:+.1%}"
        print(f"{name}, {kind}: {figures}", flush=True)
    for title, writing in (pages | drawn).items() if sys.argv[1:] else ():
        writing.save(Path(sys.argv[1], f"{name}-{title}.png"))
