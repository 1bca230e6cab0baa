"""Hand a champion to other people's code."""

from pathlib import Path

import numpy as np

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.files import write_atomically
from ctrnn_synergies.storage.network_files import write_network
from ctrnn_synergies.storage.policy_script import policy_source
from ctrnn_synergies.studies.results import Source, load

_MARK = "exported by ctrnn_synergies"


def export(source: Source, path: str | Path, *, module: str | None = None) -> Path:
    """Write a `source`'s champion to `path`, as Python for NumPy alone or as Beer's `.ns`.

        export("pretrained:stroke-up", "policy.py")
        export("pretrained:blend", "up.ns", module="up")

    An `.ns` file holds one `module`, whose sensor gains and motor gains follow its weights.
    """
    result, path = load(source), Path(path)
    if path.suffix.lower() == ".py":
        if module is not None:
            raise InputError("A .py file holds the whole controller, so it takes no `module`.")
        if path.exists() and _MARK.encode() not in path.read_bytes()[:200]:
            raise InputError(f"{path} exists and is no exported policy. Choose another name.")
        text = policy_source(result.task, result.controller, result.provenance["task"])
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode())
        return path
    choices = result.evolved_modules if module is None else result.controller.modules
    name = module or (next(iter(choices)) if len(choices) == 1 else None)
    if name not in choices:
        raise InputError(f"Name the module to export: {', '.join(result.controller.modules)}.")
    chosen = choices[name]
    if chosen.statistics is not None:
        raise InputError("An .ns file cannot hold the scaling of inputs. Export to a .py file.")
    network = chosen.network
    return write_network(
        path, network, np.concatenate([chosen.numbers.sensor_gains, chosen.numbers.motor_gains])
    )
