"""Random programs, with loops and branches inside each other, against XLA."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparison import LANES, assert_matches_xla
from jax import lax

from ctrnn_synergies.fuse import exactly

MASK = np.array([1, 0, -1, 0])

# Integer programs must match exactly, so they can branch on their own values.
INTEGER_STEPS = [
    lambda a, b: a + b,
    lambda a, b: a * b - 7,
    lambda a, b: (a - b) * MASK + b,
    lambda a, b: a // (b % 5 + 1),
    lambda a, b: (a ^ (b >> 3)) | (a << 2),
    lambda a, b: jnp.where(a < b, a, -b),
    lambda a, b: (a > 0) * b + (b % 2 == 0),
    lambda a, b: a[b % 4],
    lambda a, b: a.at[b[0] % 6].add(b[1]),
    lambda a, b: jnp.sort(a) + b.argmax(),
    lambda a, b: jnp.cumsum(a)[::-1] + jnp.roll(b, 1),
    lambda a, b: jnp.outer(a, MASK) @ b + a,
]
# Float programs are continuous and bounded, so rounding stays small.
FLOAT_STEPS = [
    lambda a, b: jnp.tanh(a + b),
    lambda a, b: jnp.sin(a * b),
    lambda a, b: (a - b) * MASK / 2 + jnp.cos(b) / 2,
    lambda a, b: a / (2 + b * b),
    lambda a, b: jnp.minimum(a, -b),
    lambda a, b: (a > 0) * a - jnp.abs(b) / 2,
    lambda a, b: jax.nn.sigmoid(jnp.outer(a, MASK) @ b),
    lambda a, b: jnp.log1p(a * a) - jnp.exp(-b * b),
    lambda a, b: jnp.arctan2(a, 1 + b * b),
    lambda a, b: jnp.sort(a) / jnp.sqrt(1 + b @ b),
    lambda a, b: jax.nn.softmax(a) - b.mean() / 2,
]


def random_program(rng, steps, depth):
    """A function of two vectors and a count. Loops and branches hold further random programs."""
    plan = []
    for _ in range(rng.integers(2, 6)):
        kind = (
            rng.choice(["step", "while", "scan", "cond"], p=[0.55, 0.15, 0.15, 0.15])
            if depth
            else "step"
        )
        inner = [random_program(rng, steps, depth - 1) for _ in range(2 * (kind != "step"))]
        plan.append((kind, steps[rng.integers(len(steps))], inner, rng.integers(100, size=2)))

    def program(a, b, count):
        values = [a, b]
        for kind, step, inner, picks in plan:
            x, y = values[-1], values[picks[0] % len(values)]
            values.append(apply(kind, step, inner, x, y, count + int(picks[1])))
        return values[-1]

    return program


def apply(kind, step, inner, x, y, count):
    if kind == "while":
        return lax.fori_loop(0, count % 4, lambda i, z: inner[0](z, y, count + i), x)
    if kind == "cond":
        return lax.cond(count % 3 == 0, *inner, x, y, count)
    if kind == "scan":
        last, rows = lax.scan(lambda z, i: (inner[0](z, y, count + i), z[0]), x, jnp.arange(4))
        return step(last, rows)
    return step(x, y)


@pytest.mark.parametrize("seed", range(12))
def test_integer_programs(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(-1000, 1000, (2, LANES, 4), np.int32)
    counts = rng.integers(0, 100, LANES, np.int32)
    assert_matches_xla(random_program(rng, INTEGER_STEPS, depth=2), a, b, counts)


@pytest.mark.parametrize("seed", range(12))
def test_float_programs(seed):
    rng = np.random.default_rng(100 + seed)
    a, b = rng.uniform(-1, 1, (2, LANES, 4)).astype(np.float32)
    counts = rng.integers(0, 100, LANES, np.int32)
    assert_matches_xla(random_program(rng, FLOAT_STEPS, depth=2), a, b, counts, atol=2e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: (x > 0) * jnp.inf,
        lambda x, y: -jnp.inf * (x > 0).astype(float),
        lambda x, y: (x > 0) * y,
        lambda x, y: jnp.where(x > 0, 1.0, 0.0) * y,
        lambda x, y: 0 * y,
        lambda x, y: y - y,
        lambda x, y: 0 / (0 * x),
    ],
)
def test_infinities_in_a_tasks_code_give_what_jax_gives(function):
    def as_a_task_runs(x, y):
        with exactly():
            return function(x, y)

    assert_matches_xla(
        as_a_task_runs, jnp.array([-1.0, 1, -1, 1]), jnp.array([jnp.inf, jnp.inf, 2, 2])
    )
