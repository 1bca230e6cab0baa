"""NVIDIA's assembler, which needs no GPU."""

import importlib.util
import shutil
import subprocess
from pathlib import Path


def find_ptxas():
    wheels = importlib.util.find_spec("nvidia")
    roots = wheels.submodule_search_locations if wheels else []
    found = [str(path) for root in roots for path in Path(root).glob("*/bin/ptxas")]
    return found[0] if found else shutil.which("ptxas")


def assemble(ptx, gpu, folder):
    """The assembler's report."""
    (folder / "kernel.ptx").write_text(ptx)
    command = [find_ptxas(), f"-arch={gpu}", "-v", "kernel.ptx"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
