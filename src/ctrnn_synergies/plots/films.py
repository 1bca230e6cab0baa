"""Save frames as a GIF or an MP4."""

import io
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import imageio_ffmpeg
from PIL import Image

from ctrnn_synergies.files import write_atomically

SUFFIXES = (".gif", ".mp4")
# What every player takes. It needs even sides.
_H264 = "-loglevel error -c:v libx264 -pix_fmt yuv420p -vf scale=ceil(iw/2)*2:ceil(ih/2)*2"


def save_frames(frames: Iterable[Image.Image], path: Path, seconds_per_frame: float) -> Path:
    encode = _mp4 if path.suffix.lower() == ".mp4" else _gif
    write_atomically(path, encode(list(frames), seconds_per_frame))
    return path


def _gif(frames: list[Image.Image], seconds_per_frame: float) -> bytes:
    content, (first, *rest) = io.BytesIO(), frames
    durations = [round(1000 * seconds_per_frame)] * len(rest) + [1500]  # dwell on the result
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return content.getvalue()


def _mp4(frames: list[Image.Image], seconds_per_frame: float) -> bytes:
    width, height = frames[0].size
    raw = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {1 / seconds_per_frame:g} -i -"
    pixels = b"".join(frame.convert("RGB").tobytes() for frame in frames)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "film.mp4")
        # The package's own writer forks, which can deadlock beside JAX's threads.
        command = [imageio_ffmpeg.get_ffmpeg_exe(), *raw.split(), *_H264.split(), draft]
        subprocess.run(command, input=pixels, check=True)
        return draft.read_bytes()
