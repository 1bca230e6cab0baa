"""A trained controller as one self-contained file: wiring, ranges, parameters and provenance."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ctrnn_synergies.configuration import configure, describe, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller, Trait
from ctrnn_synergies.networks.genome import Encoding, parameter_type
from ctrnn_synergies.networks.input_scaling import InputStatistics
from ctrnn_synergies.networks.module import NEURON_MODELS, Module
from ctrnn_synergies.networks.wiring import Output, Wiring
from ctrnn_synergies.storage import archive

_MODULE_GROUPS = ("modules", "attached")


class ControllerFile(NamedTuple):
    controller: Controller
    provenance: dict[str, Any]
    attached: Mapping[str, Module] = {}  # as the run was given them
    history: Mapping[str, np.ndarray] = {}
    champions: Mapping[str, np.ndarray] = {}


@settings
class _Unloaded(Module):
    """A module of a user's own kind, whose code is imported only once it is needed."""

    stored_kind: str = static(hidden=True)
    stored_settings: str = static(hidden=True)  # JSON

    @property
    def kind(self) -> str:
        return self.stored_kind

    def prepare(self) -> Any:
        raise InputError(f"The code of the neuron model {self.kind} has not been loaded.")


def save_controller(path: Path, stored: ControllerFile) -> None:
    metadata: dict[str, Any] = {"provenance": stored.provenance}
    metadata["traits"] = {key: describe(x) for key, x in stored.controller.traits.items()}
    sections: dict[str, Any] = {"history": stored.history, "champions": stored.champions}
    groups = zip(_MODULE_GROUPS, (stored.controller.modules, stored.attached), strict=True)
    for group, modules in groups:
        metadata[group] = {name: _description(module) for name, module in modules.items()}
        for name, module in modules.items():
            sections[f"{group}/{name}"] = module.numbers._asdict()
            if module.statistics is not None:
                sections[f"statistics/{group}/{name}"] = module.statistics._asdict()
    archive.write_archive(path, metadata, archive.joined(sections))


def _description(module: Module) -> dict[str, Any]:
    own = json.loads(module.stored_settings) if isinstance(module, _Unloaded) else describe(module)
    wiring = {x.name: getattr(module.wiring, x.name) for x in dataclasses.fields(module.wiring)}
    ranges = describe(module.encoding)
    return {"kind": module.kind, "settings": own, "wiring": wiring, "ranges": ranges}


def load_controller(path: Path) -> ControllerFile:
    """Imports nothing. Pass the modules through `with_their_code` before running them."""
    metadata, arrays = archive.read_archive(path)
    try:
        modules, attached = (
            {name: _module(x, arrays, f"{group}/{name}") for name, x in metadata[group].items()}
            for group in _MODULE_GROUPS
        )
        courses = (archive.section(arrays, name) for name in ("history", "champions"))
        traits = {
            key: configure(Trait(**x | {"value": float(x["value"])}))
            for key, x in metadata.get("traits", {}).items()
        }
        controller = Controller(modules=modules, traits=traits)
        return ControllerFile(controller, metadata["provenance"], attached, *courses)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise archive.DamagedFileError(path, repr(error)) from None


def _module(description: Mapping[str, Any], arrays: Mapping[str, Any], title: str) -> Module:
    shape = description["wiring"]
    wiring = Wiring(**shape | {"outputs": [Output(*output) for output in shape["outputs"]]})
    ranges = description["ranges"]
    if "kind" not in description and has_twin_gains(wiring):
        ranges = ranges | {"share_twin_gains": False}  # format 1 gave each its own gene
    numbers, statistics = (archive.section(arrays, x) for x in (title, f"statistics/{title}"))
    module = _Unloaded(
        wiring=wiring,
        encoding=configure(Encoding(), ranges),
        parameters=parameter_type(tuple(numbers))(**numbers),
        statistics=InputStatistics(**statistics) if statistics else None,
        stored_kind=description.get("kind", "ctrnn"),
        stored_settings=json.dumps(description.get("settings", {})),
    )
    is_built_in = module.kind in NEURON_MODELS.table
    return _as_kind(module, NEURON_MODELS.find(module.kind)) if is_built_in else module


def has_twin_gains(wiring: Wiring) -> bool:
    return bool(wiring.twin_neurons) and wiring.twin_motors != [*range(wiring.motor_gain_count)]


def with_their_code(
    modules: Mapping[str, Module], known: Iterable[Module], never_from: Path | None
) -> dict[str, Module]:
    """The modules as their own kinds, which are those of the known modules or else imported."""
    models = {module.kind: module for module in known}
    return {
        name: _as_kind(x, models.get(x.kind) or NEURON_MODELS.find(x.kind, never_from))
        if isinstance(x, _Unloaded)
        else x
        for name, x in modules.items()
    }


def _as_kind(stored: _Unloaded, model: Module) -> Module:
    shell = {name: getattr(stored, name) for name in ("wiring", "encoding", "statistics")}
    module = configure(
        dataclasses.replace(model, **shell, parameters=None), json.loads(stored.stored_settings)
    )
    numbers = stored.numbers._asdict()
    wanted = {
        name: (count,) for name, count in zip(module.genes(), module.layout.counts, strict=True)
    }
    if {name: np.shape(x) for name, x in numbers.items()} != wanted:
        raise InputError(
            f"The stored parameters do not fit the neuron model {stored.kind}, whose genes must "
            "have changed since."
        )
    if not all(np.isfinite(x).all() for x in numbers.values()):
        raise InputError("A stored module's parameters are not all finite.")
    return module.with_numbers(**numbers)
