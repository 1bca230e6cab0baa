"""Paths of pictures and films, which a notebook shows as such."""

import base64
import html
from pathlib import Path

_IMAGE = '<img src="{}" title="{}">'
_TAGS = {
    ".png": ("image/png", _IMAGE),
    ".gif": ("image/gif", _IMAGE),
    ".mp4": ("video/mp4", '<video src="{}" title="{}" controls loop></video>'),
}


def _as_html(path: Path) -> str | None:
    if path.suffix.lower() not in _TAGS or not path.is_file():
        return None
    kind, tag = _TAGS[path.suffix.lower()]
    content = base64.b64encode(path.read_bytes()).decode()
    return tag.format(f"data:{kind};base64,{content}", html.escape(str(path)))


# Before Python 3.12, only the system's own kind of path can be subclassed.
class PicturePath(type(Path())):  # type: ignore[misc]
    def _repr_html_(self) -> str | None:
        return _as_html(self)


class PicturePaths(list[Path]):
    def _repr_html_(self) -> str | None:
        return "<br>".join(filter(None, map(_as_html, self))) or None
