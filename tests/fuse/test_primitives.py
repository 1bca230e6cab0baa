"""Every rule against XLA, on seeded random lanes."""

import zlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparison import LANES, assert_matches_xla
from jax import lax
from jax.ad_checkpoint import checkpoint_name
from jax.scipy import linalg

from ctrnn_synergies.fuse import fuse, obstacle
from ctrnn_synergies.fuse.rules import RULES


def floats(*shape, low=-3.0, high=3.0):
    return lambda rng: rng.uniform(low, high, (LANES, *shape)).astype(np.float32)


def integers(*shape, low=-9, high=10, dtype=np.int32):
    return lambda rng: rng.integers(low, high, (LANES, *shape), dtype)


def flags(*shape):
    return lambda rng: rng.random((LANES, *shape)) < 0.5


def drawn_from(values, *shape, dtype=np.float32):
    return lambda rng: rng.choice(np.array(values, dtype), (LANES, *shape))


def each_of(*functions):
    return lambda *args: [function(*args) for function in functions]


AWKWARD = drawn_from([np.nan, np.inf, -np.inf, 0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2, 3e9, -3e9], 8)
EXTREME_INTS = drawn_from([-(2**31), 2**31 - 1, -1, 0, 1, 7, -7, 31, 32, 40], 8, dtype=np.int32)
WORDS = integers(4, low=0, high=2**32, dtype=np.uint32)
KEY = integers(2, low=0, high=2**32, dtype=np.uint32)
TIES = drawn_from([0, 1, 1, 2, -1, np.nan], 3, 5)
COMPARISONS = each_of(lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge)
INTEGER_OPS = each_of(
    lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min,
    lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor,
    lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic,
    lambda a, b: (~a, -a, jnp.abs(a), jnp.sign(a), a**3, a // 3, a % 5),
)  # fmt: skip


def positive_definite(a):
    return a @ a.T + jnp.eye(len(a))


def triangular_solves(a, b):
    a = a * 0.2 + 2 * jnp.eye(3)
    return [
        lax.linalg.triangular_solve(
            a, b if left else b.T, left_side=left, lower=low, transpose_a=flip, unit_diagonal=unit
        )
        for left in (True, False)
        for low in (True, False)
        for flip in (True, False)
        for unit in (True, False)
    ]


def scatters(x, index, update):
    at = x.at[index]
    methods = (at.add, at.subtract, at.multiply, at.min, at.max)
    return [method(update, mode=mode) for method in methods for mode in ("drop", "clip")]


def collatz(n):
    def body(carry):
        n, count = carry
        return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), count + 1

    return lax.while_loop(lambda carry: carry[0] > 1, body, (n, 0))


def nested_loops(n, x):
    def outer(i, total):
        return total + lax.fori_loop(0, i % 4, lambda j, y: 0.5 * y + j, x)

    return lax.fori_loop(0, n, outer, x)


def endless_unless_taken(n):
    return lax.cond(n >= 0, lambda: lax.while_loop(lambda m: m != 0, lambda m: m - 1, n), lambda: n)


def early_exit_scan(x):
    def body(carry, _):
        grow = lambda value: (value * 1.5, value * 1.5 < 20)  # noqa: E731
        return lax.cond(carry[1], grow, lambda value: (value, False), carry[0]), None

    return lax.scan(body, (x, x < 2), length=500)[0]


def long_scan(reverse):
    def function(x, xs):
        def body(total, row):
            total = 0.9 * total + jnp.sin(row[0]) * row[1]
            return total, (total, row[0].sum() > 0)

        return lax.scan(body, x, (xs, jnp.linspace(0, 1, len(xs))), reverse=reverse)

    return function


def gradient_through_scan(x, w):
    step = jax.checkpoint(lambda y, _: (jnp.tanh(checkpoint_name(w @ y, "drive")) + y / 2, None))
    return jax.grad(lambda x: lax.scan(step, x, length=300)[0].sum() + x @ x)(x)


def random_numbers(words):
    key = jax.random.wrap_key_data(words)
    first, second = jax.random.split(key)
    folded = jax.random.fold_in(first, words[0])
    return (
        jax.random.bits(key, (3,)),
        jax.random.uniform(folded, (2, 2)),
        jax.random.normal(second, (3,)),
        jax.random.randint(key, (2,), 0, 17),
        jax.random.bernoulli(jax.random.key(words[1]), 0.3, (4,)),
        jax.random.key_data(jax.vmap(jax.random.split)(jax.random.split(key, 3))),
    )


def noise_in_a_loop(words, n):
    def body(_, carry):
        key, subkey = jax.random.split(carry[0])
        return key, carry[1] + jax.random.uniform(subkey)

    return lax.fori_loop(0, n, body, (jax.random.wrap_key_data(words), 0.0))[1]


@jax.custom_vjp
def doubled(x):
    return 2 * x


doubled.defvjp(lambda x: (2 * x, None), lambda _, g: (2 * g,))

CASES = {
    "arithmetic": (each_of(lax.add, lax.sub, lax.mul, lax.div, lax.rem), floats(5), floats(5)),
    "constant operands": (
        lambda x: (x * 0, x * 1, x * -2, x + 0, 0 - x, x / 4, 3 / x, x - x, x**0, x**-2, x**2.0),
        floats(4),
    ),
    "extrema keep NaN": (
        each_of(lax.max, lax.min, lambda a, b: (lax.clamp(-1.0, a, 1.0), jnp.maximum(a, 0))),
        AWKWARD,
        AWKWARD,
    ),
    "rounding": (
        each_of(lax.floor, lax.ceil, lax.round, jnp.rint, lax.sign, lax.abs, lax.is_finite),
        AWKWARD,
    ),
    "float comparisons": (COMPARISONS, AWKWARD, AWKWARD),
    "signed comparisons": (COMPARISONS, EXTREME_INTS, EXTREME_INTS),
    "unsigned comparisons": (COMPARISONS, WORDS, WORDS),
    "Boolean comparisons": (COMPARISONS, flags(4), flags(4)),
    "signed integers": (INTEGER_OPS, EXTREME_INTS, EXTREME_INTS),
    "unsigned integers": (INTEGER_OPS, WORDS, integers(4, low=0, high=40, dtype=np.uint32)),
    "logic": (
        lambda a, b: (a & b, a | b, a ^ b, ~a, a & ~a, jnp.where(a, b, True)),
        flags(3),
        flags(3),
    ),
    "float conversions": (
        lambda x: [x.astype(kind) for kind in (bool, jnp.int32, jnp.uint32, jnp.int8)],
        AWKWARD,
    ),
    "integer conversions": (
        lambda x: [
            x.astype(kind) for kind in (bool, jnp.float32, jnp.uint32, jnp.int16, jnp.uint8)
        ],
        EXTREME_INTS,
    ),
    "masks as numbers": (lambda m, x: (m * x, 1 - m, m.sum(), ~m * 2.5 + x), flags(3), floats(3)),
    "bitcast": (lambda x: lax.bitcast_convert_type(x, jnp.uint32), floats(3)),
    "exponentials": (
        each_of(lax.exp, lax.exp2, lax.expm1, lax.logistic, lax.tanh, lax.sinh, lax.cosh, lax.erf),
        floats(8, low=-12, high=12),
    ),
    "logarithms and roots": (
        each_of(lax.log, jnp.log2, lax.log1p, lax.sqrt, lax.rsqrt, lax.cbrt, lax.square),
        floats(8, low=-0.5, high=40),
    ),
    "special values": (
        each_of(lax.exp, lax.expm1, lax.logistic, lax.tanh, lax.log, lax.log1p, lax.atan, lax.erf),
        AWKWARD,
    ),
    "special pairs": (each_of(lax.atan2, lax.pow), AWKWARD, AWKWARD),
    "trigonometry": (each_of(lax.sin, lax.cos, lax.tan, lax.atan), floats(8, low=-50, high=50)),
    "inverses": (
        each_of(lax.asin, lax.acos, lax.atanh, lax.erf_inv),
        floats(8, low=-1.1, high=1.1),
    ),
    "two arguments": (each_of(lax.atan2, lax.pow), floats(8), floats(8)),
    "derivatives": (
        jax.grad(lambda x: (jnp.arcsin(x) * jnp.tanh(x) * x).sum()),
        floats(3, low=-0.9, high=0.9),
    ),
    "select_n": (lambda i, x: lax.select_n(i, *x), integers(4, low=0, high=3), floats(3, 4)),
    "movement": (
        lambda x: (
            x[1:, ::2],
            x.T,
            x.reshape(2, 6),
            x[::-1],
            x[None].squeeze(0),
            jnp.tile(x, (2, 1)),
            lax.reshape(x, (12,), (1, 0)),
            jnp.concatenate([x, x * 2], 1),
            jnp.stack([x, -x], 1),
            jnp.unstack(x, axis=1),
            jnp.split(x, [1], 1),
            jnp.broadcast_to(x[:, None], (3, 2, 4)),
            lax.pad(x, 7.0, [(1, -1, 1), (-1, 2, 0)]),
            jnp.triu(x),
            x[:0],
            jnp.empty((0, 2)),
        ),
        floats(3, 4),
    ),
    "pass-through": (
        lambda x: (
            jnp.copy(x),
            lax.stop_gradient(x),
            lax.optimization_barrier(x),
            jax.device_put(x),
        ),
        floats(2),
    ),
    "constant indices": (
        lambda x: (x[np.array([2, 0])], x[[0, 1], [3, 1]], x.at[[0, 0], 1].add(x[1, :2])),
        floats(3, 4),
    ),
    "gather": (
        lambda x, i: (
            x[i],
            x[:, i],
            x[i, i],
            x.at[i].get(mode="fill", fill_value=9),
            jnp.take_along_axis(x, i[:, None] % 4, 1),
            jax.vmap(lambda row, j: row[j])(x, i),
        ),
        floats(3, 4),
        integers(3, low=-5, high=6),
    ),
    "dynamic slices": (
        lambda x, i: (
            lax.dynamic_slice(x, i, (2, 2)),
            lax.dynamic_update_slice(x, -x[:2, :1], i),
            x.at[i[0]].set(1.0),
            x.at[i[0], 1].apply(jnp.square),
            jax.vmap(lambda row, j: row.at[j].set(0))(x[:2], i),
        ),
        floats(3, 4),
        integers(2, low=-5, high=6),
    ),
    "scatter": (scatters, floats(4, 2), integers(3, low=-5, high=6), floats(3, 2)),
    "reductions": (
        lambda x: (x.sum(), x.sum(0), x.prod(1), x.max(0), x.min(), x[:0].sum(0), x[:0].prod(0)),
        floats(3, 4),
    ),
    "logical reductions": (
        lambda x, i: (x.all(0), x.any(), x[:0].all(0), lax.reduce_xor(i, (0,))),
        flags(2, 3),
        WORDS,
    ),
    "running reductions": (
        lambda x: [
            running(x, axis, reverse)
            for running in (lax.cumsum, lax.cumprod, lax.cummax, lax.cummin)
            for axis, reverse in ((0, False), (1, True))
        ],
        floats(3, 4),
    ),
    "ordering": (
        lambda x: (x.argmax(0), x.argmin(1), jnp.sort(x, 0), jnp.argsort(x), jnp.lexsort(x)),
        TIES,
    ),
    "searching": (
        lambda x, y: [jnp.searchsorted(jnp.sort(x[0]), y[0], side) for side in ("left", "right")],
        TIES,
        TIES,
    ),
    "top_k": (lambda x: lax.top_k(x, 2), integers(2, 5, low=0, high=4)),
    "nonzero": (lambda x: jnp.nonzero(x, size=3), flags(5)),
    "products": (
        lambda a, b: (a @ b[0], jnp.einsum("ij,bjk->kbi", a, b), jnp.einsum("bjk,bjl->bkl", b, b)),
        floats(2, 3, low=0),
        floats(2, 3, 4, low=0),
    ),
    "large product as a loop": (
        lambda w, x: (w @ x, x @ w, (w + 1) @ x),
        floats(33, 33, low=0),
        floats(33, low=0),
    ),
    "large product with gaps": (
        lambda w, x: (x @ jnp.zeros((40, 40)).at[2:, :37].set(w).at[9, 9].set(x[0]), w.T),
        floats(38, 37, low=0),
        floats(40, low=0),
    ),
    "cholesky": (
        lambda a, b: linalg.cho_solve(linalg.cho_factor(positive_definite(a)), b),
        floats(4, 4, low=-1, high=1),
        floats(4),
    ),
    "positive definite solve": (
        lambda a, b: linalg.solve(positive_definite(a), b, assume_a="pos"),
        floats(3, 3, low=-1, high=1),
        floats(3),
    ),
    "triangular solves": (triangular_solves, floats(3, 3), floats(3, 2)),
    "constant without a rule": (lambda x: x * lax.lgamma(jnp.arange(1.0, 4.0)), floats(3)),
    "unused and without a rule": (lambda x: (lax.lgamma(x), x + 1)[1], floats(3)),
    "calls": (lambda x: (jax.nn.relu(x), doubled(x), jax.checkpoint(jnp.sin)(x)), floats(3)),
    "branches": (
        lambda i, x: (
            lax.switch(i, [jnp.sin, jnp.cos, jnp.abs], x),
            lax.cond(i > 0, jnp.exp, jnp.negative, x),
        ),
        integers(low=-1, high=5),
        floats(2),
    ),
    "while": (collatz, integers(low=0, high=200)),
    "while under vmap": (jax.vmap(collatz), integers(3, low=0, high=50)),
    "nested loops": (nested_loops, integers(low=0, high=9), floats()),
    "short scan": (long_scan(reverse=True), floats(2), floats(3, 2)),
    "long scan": (long_scan(reverse=False), floats(2), floats(400, 2)),
    "long reversed scan": (long_scan(reverse=True), floats(2), floats(400, 2)),
    "scan that ends early": (early_exit_scan, floats(low=0.01)),
    "gradient through a scan": (gradient_through_scan, floats(2), floats(2, 2, low=-0.2, high=0.2)),
    "random numbers": (random_numbers, KEY),
    "noise in a loop": (noise_in_a_loop, KEY, integers(low=0, high=9)),
}

# Not every JAX version emits these, or only `shard_map` does.
RARELY_EMITTED = {
    "call_hi_primitive", "closed_call", "custom_jvp_call", "custom_vjp_call", "empty", "eval_jaxpr",
    "log2", "one_minus_square", "pvary", "remat2", "reshard", "stop_gradient",
}  # fmt: skip


def lanes_for(name):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return [make(rng) for make in CASES[name][1:]]


@pytest.mark.parametrize("name", CASES)
def test_matches_xla(name):
    assert_matches_xla(CASES[name][0], *lanes_for(name))


@pytest.mark.parametrize(
    "name", ["exponentials", "logarithms and roots", "trigonometry", "inverses", "cholesky"]
)
def test_matches_xla_in_float64(name):
    with jax.enable_x64(True):
        lanes = [x.astype(np.float64) for x in lanes_for(name)]
        assert_matches_xla(CASES[name][0], *lanes, rtol=1e-12, atol=1e-13)


def test_the_cases_reach_every_rule(monkeypatch):
    reached = set()
    for name, rule in RULES.items():

        def spy(*args, _name=name, _rule=rule, **params):
            reached.add(_name)
            return _rule(*args, **params)

        monkeypatch.setitem(RULES, name, spy)
    for name, (function, *_) in CASES.items():
        assert (
            obstacle(lambda *args, f=function: f(*args), *(x[0] for x in lanes_for(name))) is None
        )
    assert set(RULES) - reached <= RARELY_EMITTED


def test_a_loop_in_an_untaken_branch_does_not_run():
    lanes = np.array([3, -1, 0, -5], np.int32)
    np.testing.assert_array_equal(jax.vmap(fuse(endless_unless_taken))(lanes), [0, -1, 0, -5])
