"""Trace an optimiser by itself, on a stand-in for the rollouts."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.optimiser import Genomes, Info, Optimiser
from ctrnn_synergies.rollout.tracing import Trace, key_shape


def trace_optimiser(optimiser: Optimiser, population: int, genes: int) -> Trace:
    """The parts are its `first` state and a `training` step. Refuses a broken contract."""
    name = type(optimiser).__name__

    def parts(optimiser: Optimiser, genomes: Genomes, state: Any, key: Array) -> dict[str, Any]:
        calls = []

        def objective(genomes: Genomes) -> tuple[Array, Any]:
            calls.append(genomes)
            if jnp.shape(genomes)[1:] != (genes,):
                raise InputError(f"{name} must score an array of shape (individuals, {genes}).")
            return jnp.sin(genomes).sum(axis=1), {"genomes": genomes}

        after, info = optimiser.step(key, state, objective)
        if len(calls) != 1 or not isinstance(info, Info) or not isinstance(info.details, dict):
            raise InputError(f"{name}.step must return its state and Info.of(*objective(genomes)).")
        if _shapes(after) != _shapes(state):
            raise InputError(f"{name}.step must return a state of the shapes and types of `init`.")
        if jnp.shape(best := optimiser.candidates(after))[1:] != (genes,):
            raise InputError(f"{name}.candidates must return an array of shape (any, {genes}).")
        return {"first": optimiser.init(key, genomes), "training": (after, info.fitness, best)}

    genomes = jax.ShapeDtypeStruct((population, genes), jnp.result_type(float))
    state = jax.eval_shape(lambda *x: type(optimiser).init(*x), optimiser, key_shape(), genomes)
    return Trace.of(parts, optimiser, genomes, state, key_shape())


def _shapes(tree: Any) -> Any:
    leaves, structure = jax.tree.flatten(tree)
    return structure, [(x.shape, x.dtype) for x in map(jnp.asarray, leaves)]
