"""Make and save figures."""

import io
import itertools
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ctrnn_synergies.files import write_atomically

INK, ACCENT, FAINT = "#1f4e9c", "#d1495b", "#b9b9b9"


def plain(text: object) -> str:
    """A user's dollar signs are not formulas."""
    return str(text).replace("$", r"\$")


class _InlineFigure(Figure):
    """A notebook shows a plain figure only once pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def add_legend(figure: Figure) -> None:
    """Below the panels, with each label once."""
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    handles = {label: handle for handle, label in itertools.chain(*pairs)}
    place: Any = "outside lower center"
    figure.legend(handles.values(), handles, loc=place, ncols=3, frameon=False, fontsize="small")


def new_figure(title: str, width: float, height: float) -> Figure:
    figure = _InlineFigure(figsize=(width, height), layout="constrained")
    figure.suptitle(plain(title))
    return figure


def save(figure: Figure, path: Path, metadata: dict[str, str] | None = None) -> Path:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix.removeprefix("."), dpi=130, metadata=metadata)
    write_atomically(path, content.getvalue())
    return path
