"""Arrays that live in memory, so that a loop can walk over their rows.

A block of memory is a node: an `argument` of the kernel, a `table` filled from other nodes, or a
`stream` filled by a loop. `load` reads a fixed cell of one, and `row` one that moves with a loop.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ctrnn_synergies.fuse.graph import Loop, Node, Nodes, Stream, each

_MAX_UNROLLED_COPIES = 256  # LLVM's time grows with the square of a block's loads and stores

Moves = tuple[tuple[int, int], ...]  # cells of another block, and where in the table each goes


class TableLayout(NamedTuple):
    size: int
    places: tuple[int | Moves, ...]  # for each of the table's arguments: a value's, or a block's


def cells(block: Node, shape: tuple[int, ...], start: int = 0) -> Nodes:
    """The block's contents from `start` on, as an array of loads."""
    offsets = start + np.arange(np.prod(shape, dtype=int)).reshape(shape)
    return each(lambda offset: block.graph.make("load", (block,), block.dtype, offset), offsets)


def table(values: Sequence[Node]) -> Node:
    """Many values that already lie in one block are copied from it by a loop."""
    sources = [value.args[0] if value.op == "load" else None for value in values]
    counts = Counter(sources)
    stored, moves = [], defaultdict(list)
    for cell, (value, source) in enumerate(zip(values, sources, strict=True)):
        if source is None or counts[source] <= _MAX_UNROLLED_COPIES:
            stored.append(cell)
        else:
            moves[source].append((value.detail, cell))
    args = (*(values[cell] for cell in stored), *moves)
    layout = TableLayout(len(values), (*stored, *map(tuple, moves.values())))
    return values[0].graph.make("table", args, values[0].dtype, layout)


def size(block: Node) -> int:
    """How many cells a block has."""
    if block.op == "stream":
        return len(block.detail.values) * block.args[0].detail.length
    return block.detail.size if block.op == "table" else block.detail


def as_stream(array: Nodes) -> Node | None:
    """The stream that `array` is exactly the contents of, if any."""
    first = array.flat[0] if array.size else None
    if first is None or first.op != "load" or first.args[0].op != "stream":
        return None
    whole = array.size == size(first.args[0]) and (array.size == 1 or _stride(array.ravel()) == 1)
    return first.args[0] if whole else None


def _stride(column: Nodes) -> int | None:
    """The distance between cells, if these are evenly spaced loads from one block."""
    if len(column) < 2 or any(x.op != "load" or x.args != column[0].args for x in column):
        return None
    gaps = np.diff([x.detail for x in column])
    return int(gaps[0]) if (gaps == gaps[0]).all() else None


def current_row(array: Nodes, loop: Loop) -> Nodes:
    """`array[i]` in iteration i. Values that already lie in memory are read where they are."""
    rows = array.reshape(len(array), -1)
    row, scattered = rows[0].copy(), []

    def moving(block: Node, start: int, stride: int) -> Node:
        return block.graph.make("row", (block, loop.counter), block.dtype, (start, stride))

    for place, column in enumerate(rows.T):
        if any(x is not column[0] for x in column):
            if (stride := _stride(column)) is None:
                scattered.append(place)
            else:
                row[place] = moving(column[0].args[0], column[0].detail, stride)
    if scattered:  # row by row, so that the loop reads memory from front to back
        block = table(rows[:, scattered].ravel())
        row[scattered] = [moving(block, n, len(scattered)) for n in range(len(scattered))]
    return row.reshape(array.shape[1:])


def collected(loop: Node, row: Nodes, *, reverse: bool = False) -> Nodes:
    """The stack of the values that `row` took in each iteration of a finished loop."""
    shape = (loop.detail.length, *row.shape)
    if row.size == 0:
        return np.empty(shape, object)
    stream = Stream(list(row.flat), reverse)
    return cells(loop.graph.make("stream", (loop,), row.flat[0].dtype, stream), shape)


def map_rows(function: Callable[[Nodes], Nodes], array: Nodes) -> Nodes:
    """Apply a function to each row with a real loop, which keeps the code short."""
    graph = array.flat[0].graph
    loop = graph.open_loop(graph.constant(True, np.dtype(bool)), len(array))
    row = function(current_row(array, loop))
    return collected(graph.close_loop(loop, [], [])[0], row)
