"""Trace code without running it, to learn which settings it reads and whether it has changed."""

import contextlib
import dataclasses
import hashlib
import re
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal
from jax.interpreters.partial_eval import dce_jaxpr
from jaxtyping import Array, ArrayLike

from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.bodies.snapshot import digest_of
from ctrnn_synergies.configuration.keys import Path
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.fuse.jax_versions import open_jaxpr
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout import closed_loop
from ctrnn_synergies.rollout.task import Task
from ctrnn_synergies.rollout.trials import Trials, episode_of

_NEEDS_PLAIN_VALUES = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)


@dataclasses.dataclass(frozen=True, eq=False)
class Trace:
    """A function of a group of settings, whose results come in named parts."""

    jaxpr: Any
    paths: list[Path]  # of the group's leaves, which are the first arguments
    parts: list[str]  # one for each result
    names: list[str]  # likewise
    context: str  # what else decides the results
    _digests: dict[tuple[str, ...], bytes] = dataclasses.field(default_factory=dict)
    _by_parts: dict[tuple[str, ...], Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(
        cls, function: Callable[..., dict], group: Any, *others: Any, context: str = ""
    ) -> "Trace":
        # A new function, or JAX would answer from its cache.
        jaxpr, shapes = jax.make_jaxpr(lambda *x: function(*x), return_shape=True)(group, *others)
        paths = [tuple(map(_step, path)) for path, _ in jax.tree.leaves_with_path(group)]
        parts = [_step(path[0]) for path, _ in jax.tree.leaves_with_path(shapes)]
        names = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(shapes)]
        return cls(jaxpr, paths, parts, names, context)

    def _pruned(self, parts: tuple[str, ...]) -> tuple[Any, list[bool]]:
        if parts not in self._by_parts:
            wanted = [part in parts for part in self.parts]
            self._by_parts[parts] = dce_jaxpr(open_jaxpr(self.jaxpr)[0], wanted)
        return self._by_parts[parts]

    def reads(self, path: Path, *parts: str) -> bool:
        """Whether these parts depend on a leaf, or on any leaf below it."""
        used = zip(self.paths, self._pruned(parts)[1], strict=False)
        return any(is_used and leaf[: len(path)] == path for leaf, is_used in used)

    def digest(self, *parts: str) -> bytes:
        """Differs if these parts compute anything else from the same leaves."""
        if parts not in self._digests:
            self._digests[parts] = self._digest(parts)
        return self._digests[parts]

    def _digest(self, parts: tuple[str, ...]) -> bytes:
        pruned, used = self._pruned(parts)
        jaxpr, constants = open_jaxpr(self.jaxpr)
        arguments = [path for path, is_used in zip(self.paths, used, strict=False) if is_used]
        results = [name for name, part in zip(self.names, self.parts, strict=True) if part in parts]
        digest = hashlib.sha256(f"{self.context} {arguments} {results}".encode())
        for piece in _pieces(pruned, dict(zip(jaxpr.constvars, constants, strict=True))):
            digest.update(piece)
        return digest.digest()


def _step(key: Any) -> Any:
    return next(getattr(key, name) for name in ("name", "idx", "key") if hasattr(key, name))


def _pieces(jaxpr: Any, constants: dict[Any, Any]) -> Iterator[bytes]:
    """A program's content, without the names and addresses that differ between processes."""
    numbers = {variable: number for number, variable in enumerate(jaxpr.invars)}

    def operand(atom: Any) -> Iterator[bytes]:
        if isinstance(atom, Literal) or atom in constants:
            yield from _value(atom.val if isinstance(atom, Literal) else constants[atom])
        else:
            yield f"%{numbers.get(atom)} {atom.aval.shape}".encode()

    for equation in jaxpr.eqns:
        yield equation.primitive.name.encode()
        yield from _value([x for name, x in sorted(equation.params.items()) if name != "name"])
        for atom in equation.invars:
            yield from operand(atom)
        numbers.update({x: len(numbers) + n for n, x in enumerate(equation.outvars)})
    for atom in jaxpr.outvars:
        yield from operand(atom)


def _value(value: Any) -> Iterator[bytes]:
    if hasattr(value, "eqns"):
        jaxpr, constants = open_jaxpr(value)
        yield from _pieces(jaxpr, dict(zip(jaxpr.constvars, constants, strict=False)))
    elif isinstance(value, tuple | list):
        yield from (piece for member in value for piece in (*_value(member), b","))
    elif isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key):
        yield from _value(jax.random.key_data(value))
    elif hasattr(value, "__array__") and not isinstance(value, type):
        yield np.asarray(value).tobytes()
    elif not callable(value) and not hasattr(value, "call_wrapped"):
        yield re.sub(r"0x[0-9a-f]+", "", repr(value)).encode()


def _stirred(body: Body, state: BodyState, controls: Array, count: int, _: ArrayLike) -> BodyState:
    """Stands in for the physics, which is slow to trace: everything depends on everything."""
    sources = jax.tree.leaves((state, controls, body.model_numbers()))
    total = count + sum(jnp.sum(x) for x in sources)
    return jax.tree.map(lambda x: x + total, state)


_STAND_IN = closed_loop.Simulator(
    lambda body, state: _stirred(body, state, jnp.zeros(()), 0, True), _stirred
)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except _NEEDS_PLAIN_VALUES as error:
        raise InputError(
            "The task needs the plain value of a signal or a setting, which JAX traces. Use "
            "jnp.where in place of `if`, and jax.numpy in place of numpy and math. Declare a "
            f"setting that fixes a shape as static(...). JAX says: {str(error).splitlines()[0]}"
        ) from error


def trace_task(task: Task, controller: Controller | None = None) -> Trace:
    """The parts are `first` genomes, their `decoding`, `training` scores, the `error` of a test
    trial, and the rest of its `scores`. With a controller, there are only the last two.
    """

    def score_in(task: Task, make: Any, controller: Controller, key: Array) -> Any:
        episode = episode_of(task, controller, Trials(make(key, jnp.int32(0)), key))
        return closed_loop.run_for(_STAND_IN, 2, None, episode)[0].score

    def parts(task: Task, controller: Controller | None, genome: Any, key: Array) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if controller is None:
            blank = task.controller
            controller = blank.with_statistics(blank.statistics).decode(genome)
            found["first"] = blank.random_genome(key), given
            found["decoding"] = {name: controller.modules[name].numbers for name in blank.evolving}
            found["training"] = score_in(task, task.training_trial, controller, key)
        score = score_in(task, task.test_trial, controller, key)
        return found | {"error": score.error, "scores": score}

    given = {} if controller else {name: x.numbers for name, x in task.first_modules().items()}
    body = task.body
    solver = body.float32_tolerance, body.float32_line_search_steps, body.float32_warm_start_offsets
    genes = 0 if controller else task.controller.gene_count
    others = controller, jax.ShapeDtypeStruct((genes,), jnp.result_type(float)), key_shape()
    with _explained():
        return Trace.of(parts, task, *others, context=f"{digest_of(body.model)} {solver}")


def key_shape() -> Any:
    return jax.eval_shape(jax.random.key, 0)
