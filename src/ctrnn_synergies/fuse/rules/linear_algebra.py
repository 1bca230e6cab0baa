"""Products, Cholesky factors and triangular solves. Zeros in the operands cost nothing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ctrnn_synergies.fuse import gram, memory, sparse
from ctrnn_synergies.fuse.graph import Node, Nodes, each
from ctrnn_synergies.fuse.rules.elementwise import convert
from ctrnn_synergies.fuse.rules.site import Rule, Site

# A matrix with more terms than this, and this dense, is multiplied by a loop and not unrolled.
_MAX_UNROLLED_TERMS, _DENSE = 1024, 0.7
_PARTIAL_SUMS = 8  # in one long sum, every multiply-add would wait for the one before


def _is_nonzero(x: Nodes) -> np.ndarray:
    return np.array([not node.is_value(0) for node in x.flat], bool).reshape(x.shape)


def _product(a: Nodes, b: Nodes, zero: Node) -> Nodes:
    """a @ b.T, visiting only the terms that are not zero."""
    a_nonzero, b_nonzero = _is_nonzero(a), _is_nonzero(b)
    result = np.full((len(a), len(b)), zero, object)
    for i, j, k in np.argwhere(a_nonzero[:, None] & b_nonzero[None]).tolist():
        result[i, j] += a[i, k] * b[j, k]
    return result


def _matrix_product(a: Nodes, b: Nodes, zero: Node) -> Nodes:
    if (symmetric := gram.weighted_gram(a, b, zero)) is not None:
        return symmetric
    if a.size < b.size:
        return _matrix_product(b, a, zero).T
    if len(a) == 1 or _is_nonzero(a).sum() <= max(_MAX_UNROLLED_TERMS, _DENSE * a.size):
        return _product(a, b, zero)
    shares = [slice(first, None, _PARTIAL_SUMS) for first in range(_PARTIAL_SUMS)]
    return memory.map_rows(
        lambda row: sum(_product(row[None, some], b[:, some], zero)[0] for some in shares), a
    )


def _as_matrices(x: Nodes, batch: Sequence[int], summed: Sequence[int], dtype: np.dtype) -> Nodes:
    free = [axis for axis in range(x.ndim) if axis not in (*batch, *summed)]
    shape = [math.prod(x.shape[axis] for axis in axes) for axes in (batch, free, summed)]
    return each(lambda n: convert(n, dtype), x).transpose(*batch, *free, *summed).reshape(shape)


def _dot_general(site: Site, a: Nodes, b: Nodes, *, dimension_numbers: Any, **_: Any) -> Nodes:
    (a_summed, b_summed), (a_batch, b_batch) = dimension_numbers
    lefts = _as_matrices(a, a_batch, a_summed, site.dtype)
    rights = _as_matrices(b, b_batch, b_summed, site.dtype)
    zero = site.graph.constant(0, site.dtype)
    products = [_matrix_product(x, y, zero) for x, y in zip(lefts, rights, strict=True)]
    return np.array(products, object).reshape(site.shape)


def _minus_products(total: Node, a: Nodes, b: Nodes) -> Node:
    for x, y in zip(a, b, strict=True):
        total -= x * y
    return total


def _cholesky(site: Site, matrices: Nodes) -> Nodes:
    factors = site.filled(0)
    for batch in np.ndindex(matrices.shape[:-2]):
        matrix, lower = matrices[batch], factors[batch]
        for i, j in zip(*np.tril_indices(len(matrix)), strict=True):
            rest = _minus_products(matrix[i, j], lower[i, :j], lower[j, :j])
            # One reciprocal per column, shared with the solves that follow.
            lower[i, j] = rest.apply("sqrt") if i == j else rest * (1 / lower[j, j])
        if order := sparse.better_order(matrix):
            site.graph.notes["factor", *lower.diagonal()] = lower, matrix, order
    return factors


def _substitute(matrix: Nodes, x: Nodes, unit_diagonal: bool) -> None:
    """Solve a lower triangular system in place."""
    for i in range(len(x)):
        rest = _minus_products(x[i], matrix[i, :i], x[:i])
        x[i] = rest if unit_diagonal else rest * (1 / matrix[i, i])


def _solve_triangle(site: Site, matrix: Nodes, x: Nodes, lower: bool, unit_diagonal: bool) -> None:
    """In place. The two solves of a `cho_solve` become one sparse solve, where that is cheaper.

    The dense factor and the first solve are then dropped as dead, unless something else uses them.
    """
    notes, diagonal = site.graph.notes, tuple(matrix.diagonal())
    factor, original, order = notes.get(("factor", *diagonal), (None, None, None))
    triangle = np.tril_indices(len(x))
    is_factor = (
        factor is not None
        and not unit_diagonal
        and np.array_equal((matrix if lower else matrix.T)[triangle], factor[triangle])
    )
    if lower:
        right = x.copy()
        _substitute(matrix, x, unit_diagonal)
        if is_factor:
            notes["half solved", *diagonal, *x] = right
    elif is_factor and (right := notes.get(("half solved", *diagonal, *x))) is not None:
        x[:] = sparse.solve(original, order, right)
    else:
        _substitute(matrix[::-1, ::-1], x[::-1], unit_diagonal)


def _triangular_solve(
    site: Site,
    matrices: Nodes,
    right: Nodes,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    unit_diagonal: bool,
    **_: Any,
) -> Nodes:
    solution = right.copy()
    # Views put the matrix on the left, untransposed.
    columns = solution if left_side else solution.swapaxes(-1, -2)
    if transpose_a == left_side:
        matrices, lower = matrices.swapaxes(-1, -2), not lower
    for batch in np.ndindex(matrices.shape[:-2]):
        for x in columns[batch].T:
            _solve_triangle(site, matrices[batch], x, lower, unit_diagonal)
    return solution


RULES: dict[str, Rule] = {
    "dot_general": _dot_general,
    "cholesky": _cholesky,
    "triangular_solve": _triangular_solve,
}
