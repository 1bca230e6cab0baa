"""Put a task's own modules together with attached ones, or replace them all by one network."""

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.networks.wiring import Output, Wiring, connect, layered

Architecture = Literal["as-given", "all-at-once", "monolithic"]
Match = Literal["parameters", "parameters-exactly", "neurons"]


def side_by_side(
    modules: Iterable[tuple[str, Module]], taken: Collection[str]
) -> dict[str, Module]:
    """All the modules by name. A name that is taken becomes `NAME-2`, `NAME-3` and so on."""
    named: dict[str, Module] = {}
    for name, module in modules:
        choices = (name if n == 1 else f"{name}-{n}" for n in itertools.count(1))
        named[next(x for x in choices if x not in named and x not in taken)] = module
    return named


def with_neuron_model(controller: Controller, model: Module) -> Controller:
    """Every plain CTRNN that evolves becomes a module of this model."""
    if type(model) is Module:
        return controller
    changed = {
        name: dataclasses.replace(model, wiring=module.wiring, encoding=module.encoding)
        for name, module in controller.evolving.items()
        if type(module) is Module
    }
    return controller.with_modules(controller.modules | changed)


def renamed(controller: Controller, name: str) -> Controller:
    """The one evolving module under another name."""
    if len(controller.evolving) != 1:
        raise InputError(
            f"module_name names a task's only module, and this one has {len(controller.evolving)}."
        )
    [old] = controller.evolving
    return controller.with_modules(
        {name if n == old else n: m for n, m in controller.modules.items()}
    )


def all_thawed(controller: Controller) -> Controller:
    """The same modules, with nothing that they have learnt."""
    return controller.with_modules(
        {
            name: dataclasses.replace(module, parameters=None, statistics=None)
            for name, module in controller.modules.items()
        }
    )


def monolith_for(
    modular: Controller, like: Module, match: Match, motors: Sequence[str], idle: Collection[str]
) -> Module:
    """One layered network with the same sensors and motors, as near in size as can be.

    It has the neuron model and the ranges of `like`. Outputs that only drive other modules, or
    that are `idle` without them, have no counterpart.
    """
    outputs = [out for module in modular.modules.values() for out in module.wiring.outputs]
    inner = modular.inputs | {*idle}
    driven = [name for name in dict.fromkeys(motors) if name in modular.outputs]
    others = sorted(modular.outputs - inner - {*driven})
    opposed = {out.signal for out in outputs if out.antagonist is not None}
    gained = {*driven, *(out.signal for out in outputs if out.has_gain)}
    paired = [name for name in (*driven, *others) if name in opposed]
    single = {name: name in gained for name in (*driven, *others) if name not in opposed}

    def size(modules: Iterable[Module]) -> int:
        return sum(m.wiring.size if match == "neurons" else m.gene_count for m in modules)

    def candidate(hidden: int) -> Module:
        wiring = _monolith(sorted(modular.sensors), hidden, paired, single)
        return dataclasses.replace(like, wiring=wiring)

    wanted, best = size(modular.modules.values()), candidate(1)
    for hidden in itertools.count(2):
        larger = candidate(hidden)
        if abs(size([larger]) - wanted) >= abs(size([best]) - wanted):
            break
        best = larger
    if match != "parameters-exactly":
        return best
    return _thinned(best if best.gene_count >= wanted else larger, wanted)


def _thinned(module: Module, gene_count: int) -> Module:
    """With fewer connections among its hidden neurons, of which each loses about as many."""
    wiring = module.wiring
    hidden = {source for source, target in wiring.connections if source == target}
    # The connections to the neuron itself and to the next one stay, so that a loop joins them all.
    reach = {x: (x[1] - x[0]) % len(hidden) for x in wiring.connections if {*x} <= hidden}
    spare = sorted((x for x in reach if reach[x] > 1), key=reach.__getitem__, reverse=True)
    genes_each = sum(group.per == "connection" for group in module.genes().values())
    dropped = {*spare[: round((module.gene_count - gene_count) / max(genes_each, 1))]}
    kept = tuple(x for x in wiring.connections if x not in dropped)
    return dataclasses.replace(module, wiring=dataclasses.replace(wiring, connections=kept))


def _monolith(
    sensors: Sequence[str], hidden: int, paired: Sequence[str], single: Mapping[str, bool]
) -> Wiring:
    """A motor that only pushes, such as the pen's, keeps its single neuron."""
    wiring = layered(sensors, hidden, paired)
    outputs = [
        Output(name, wiring.size + place, has_gain=has_gain)
        for place, (name, has_gain) in enumerate(single.items())
    ]
    size = wiring.size + len(outputs)
    more = connect(range(len(sensors), len(sensors) + hidden), range(wiring.size, size))
    return Wiring(size, wiring.connections + more, wiring.inputs, (*wiring.outputs, *outputs))
