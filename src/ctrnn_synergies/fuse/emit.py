"""Write a placed program as one LLVM function, `@lanes`, for any target.

Buffers are laid out as [tile, cell, lane], so a vector load on the CPU and a warp's load on the
GPU are both contiguous. `@lanes` runs `width` lanes of one tile. It takes a pointer to the first
of those lanes in each input, each output and the scratch memory.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ctrnn_synergies.fuse import memory
from ctrnn_synergies.fuse.graph import BOOL, Loop, Node
from ctrnn_synergies.fuse.instructions import Spelling
from ctrnn_synergies.fuse.ordering import ordered
from ctrnn_synergies.fuse.placement import LoopPlan, Region
from ctrnn_synergies.fuse.program import Program

_BYTE = np.dtype(np.uint8)


class LaneFunction(NamedTuple):
    text: str
    tile_lanes: int
    scratch_bytes: int  # per lane
    buffer_types: list[tuple[np.dtype, int]]  # type and cell count of the inputs, then outputs

    def call(self, buffers: list[str], tile: str, scratch_tile: str, lane: str) -> str:
        """IR that calls `@lanes`, given the buffers' base pointers with the scratch's last."""
        lines = []
        for number, (dtype, cells) in enumerate(self.buffer_types):
            tile_bytes = dtype.itemsize * cells * self.tile_lanes
            lines += [
                f"%tile{number} = getelementptr [{tile_bytes} x i8], "
                f"ptr {buffers[number]}, i64 {tile}",
                f"%lane{number} = getelementptr [{dtype.itemsize} x i8], "
                f"ptr %tile{number}, i64 {lane}",
            ]
        pointers = "".join(f"ptr %lane{number}, " for number in range(len(self.buffer_types)))
        lines += [
            f"%scratch = getelementptr [{self.scratch_bytes * self.tile_lanes} x i8], "
            f"ptr {buffers[-1]}, i64 {scratch_tile}",
            f"call void @lanes({pointers}ptr %scratch, i64 {lane})",
        ]
        return "\n".join(lines)


def emit(program: Program, spelling: Spelling, tile_lanes: int) -> LaneFunction:
    return _Writer(program, spelling, tile_lanes).function()


class _Writer:
    def __init__(self, program: Program, spelling: Spelling, tile_lanes: int) -> None:
        self.program, self.spelling, self.tile_lanes = program, spelling, tile_lanes
        self.mask_type = self.spelling.type(BOOL)
        self.everyone = self.spelling.literal(np.True_)
        self.lines: list[str] = []
        self.label = ""
        self.serial = itertools.count()

    def function(self) -> LaneFunction:
        buffers = [*self.program.inputs, *self.program.outputs]
        self.start("entry")
        scratch_bytes = 0
        for block in self.program.placement.nodes:
            if block.op in ("table", "stream") and block not in buffers:
                cell = f"[{block.dtype.itemsize} x i8]"
                start = self.assign(
                    f"getelementptr i8, ptr %scratch, i64 {scratch_bytes * self.tile_lanes}"
                )
                self.lines.append(f"%v{block.index} = getelementptr {cell}, ptr {start}, i64 %lane")
                scratch_bytes += memory.size(block) * block.dtype.itemsize
        self.region(self.program.placement.top, self.everyone)
        parameters = "".join(f"ptr noalias %v{block.index}, " for block in buffers)
        text = "\n".join(
            [
                *sorted(self.spelling.declarations),
                f"define internal void @lanes({parameters}ptr noalias %scratch, i64 %lane) #0 {{",
                *self.lines,
                "ret void\n}\n",
            ]
        )
        types = [(block.dtype, memory.size(block)) for block in buffers]
        return LaneFunction(text, self.tile_lanes, scratch_bytes, types)

    def start(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def assign(self, instruction: str) -> str:
        name = f"%t{next(self.serial)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def region(self, region: Region, mask: str) -> None:
        """`mask` holds the lanes whose results matter. The others must not prolong any loop."""
        for node in ordered(region.nodes[::-1]):
            if node.op == "loop":
                self.loop(node.detail, f"loop{node.index}", mask)
            elif node.op == "load":
                self.load(node, node.detail)
            elif node.op == "row":
                self.load(node, self.moving_cell(node.args[1], *node.detail))
            elif node.op == "table":
                self.fill(node)
            elif node.op not in ("final", "stream"):  # their loop defines these
                self.lines.append(self.spelling.definition(node))

    def moving_cell(self, counter: Node, start: int, stride: int) -> str:
        return self.assign(
            f"add i64 {self.assign(f'mul i64 %v{counter.index}, {stride}')}, {start}"
        )

    def address(self, block: Node, cell: int | str) -> str:
        row = f"[{self.tile_lanes * block.dtype.itemsize} x i8]"
        return f"ptr {self.assign(f'getelementptr {row}, ptr %v{block.index}, i64 {cell}')}"

    def stored_type(self, node: Node) -> str:
        return self.spelling.type(_BYTE if node.dtype == BOOL else node.dtype)

    def load(self, node: Node, cell: int | str) -> None:
        stored = self.stored_type(node)
        load = f"load {stored}, {self.address(node.args[0], cell)}, align {node.dtype.itemsize}"
        if node.dtype == BOOL:
            load = f"icmp ne {stored} {self.assign(load)}, zeroinitializer"
        self.lines.append(f"%v{node.index} = {load}")

    def store(self, block: Node, cell: int | str, node: Node) -> None:
        value = self.spelling.typed(node)
        if node.dtype == BOOL:
            stored = self.stored_type(node)
            value = f"{stored} {self.assign(f'zext {value} to {stored}')}"
        self.lines.append(
            f"store {value}, {self.address(block, cell)}, align {node.dtype.itemsize}"
        )

    def fill(self, table: Node) -> None:
        for arg, place in zip(table.args, table.detail.places, strict=True):
            if isinstance(place, int):
                self.store(table, place, arg)
            else:
                self.copy(arg, table, place)

    def copy(self, source: Node, target: Node, moves: memory.Moves) -> None:
        """A loop over a constant list of cells to read and to write."""
        name, entered_from = f"copy{next(self.serial)}", self.label
        pairs = ", ".join(f"[2 x i64] [i64 {old}, i64 {new}]" for old, new in moves)
        self.spelling.declarations.add(
            f"@{name} = private constant [{len(moves)} x [2 x i64]] [{pairs}]"
        )
        self.lines.append(f"br label %{name}")
        self.start(name)
        move = self.assign(f"phi i64 [0, %{entered_from}], [%{name}.next, %{name}]")
        old, new = (
            self.assign(
                "load i64, ptr "
                + self.assign(f"getelementptr [2 x i64], ptr @{name}, i64 {move}, i64 {side}")
            )
            for side in (0, 1)
        )
        kind, align = self.stored_type(source), f"align {source.dtype.itemsize}"
        value = self.assign(f"load {kind}, {self.address(source, old)}, {align}")
        self.lines += [
            f"store {kind} {value}, {self.address(target, new)}, {align}",
            f"%{name}.next = add i64 {move}, 1",
            f"%{name}.more = icmp ult i64 %{name}.next, {len(moves)}",
            f"br i1 %{name}.more, label %{name}, label %{name}.end",
        ]
        self.start(f"{name}.end")

    def any_lane(self, mask: str) -> str:
        bits = f"i{self.spelling.width}"
        return self.assign(
            f"icmp ne {bits} {self.assign(f'bitcast {self.mask_type} {mask} to {bits}')}, 0"
        )

    def loop(self, loop: Loop, name: str, outer_mask: str) -> None:
        plan, spelling = self.program.placement.loops[loop], self.spelling
        entering = self.assign(f"and {self.mask_type} {outer_mask}, {spelling.value(loop.enter)}")
        self.lines.append(
            f"br i1 {self.any_lane(entering)}, label %{name}.setup, label %{name}.end"
        )
        skipped_from = self.label
        self.start(f"{name}.setup")
        self.region(plan.setup, entering)
        if loop.is_guard:
            updates = self.guarded(loop, plan, entering)
            self.lines.append(f"br label %{name}.end")
            left_from = self.label
        else:
            updates, left_from = self.iterations(loop, plan, name, entering)
        self.start(f"{name}.end")
        self.lines += [
            f"%v{final.index} = phi {spelling.type(carry.dtype)} "
            f"[{spelling.value(carry.args[0])}, %{skipped_from}], [{updates[carry]}, %{left_from}]"
            for carry, final in plan.finals.items()
        ]

    def guarded(self, loop: Loop, plan: LoopPlan, mask: str) -> dict[Node, str]:
        """The body shares the setup's block, or their products and sums would not fuse."""
        for carry in plan.carries:
            first = self.spelling.typed(carry.args[0])
            self.lines.append(
                f"%v{carry.index} = bitcast {first} to {self.spelling.type(carry.dtype)}"
            )
        self.region(plan.body, mask)
        return {carry: self.spelling.value(loop.updates[carry]) for carry in plan.finals}

    def iterations(
        self, loop: Loop, plan: LoopPlan, name: str, entering: str
    ) -> tuple[dict[Node, str], str]:
        """Returns the carries' last values, and the block that leaves the loop."""
        spelling = self.spelling
        self.lines.append(f"br label %{name}.body")
        entered_from = self.label

        self.start(f"{name}.body")
        phis_at = len(self.lines)
        mask, counter = f"%{name}.mask", f"%v{loop.counter.index}"
        self.region(plan.body, mask)
        self.write_streams(loop, plan)
        updates = {carry: self.update(loop, plan, carry, mask) for carry in plan.carries}
        going = self.assign(f"and {self.mask_type} {mask}, {spelling.value(loop.again)}")
        count, repeat = self.assign(f"add i64 {counter}, 1"), self.any_lane(going)
        if loop.length is not None:
            repeat = self.assign(
                f"and i1 {repeat}, {self.assign(f'icmp ult i64 {count}, {loop.length}')}"
            )
        self.lines.append(f"br i1 {repeat}, label %{name}.between, label %{name}.end")
        left_from = self.label

        self.start(f"{name}.between")
        self.region(plan.between, going)
        self.lines.append(f"br label %{name}.body")
        phis = [(mask, self.mask_type, entering, going), (counter, "i64", "0", count)]
        phis += [
            (f"%v{c.index}", spelling.type(c.dtype), spelling.value(c.args[0]), updates[c])
            for c in plan.carries
        ]
        self.lines[phis_at:phis_at] = [
            f"{value} = phi {kind} [{first}, %{entered_from}], [{later}, %{self.label}]"
            for value, kind, first, later in phis
        ]
        return updates, left_from

    def update(self, loop: Loop, plan: LoopPlan, carry: Node, mask: str) -> str:
        """A carry's next value. In finished lanes, those read after the loop stand still."""
        spelling, update = self.spelling, loop.updates[carry]
        in_step = spelling.width == 1 or (loop.enter.is_value(True) and loop.again.is_value(True))
        if in_step or carry not in plan.finals:
            return spelling.value(update)
        choices = f"{spelling.typed(update)}, {spelling.typed(carry)}"
        return self.assign(f"select {self.mask_type} {mask}, {choices}")

    def write_streams(self, loop: Loop, plan: LoopPlan) -> None:
        for stream in plan.streams:
            values, start = stream.detail.values, 0
            stride = len(values)
            if stream.detail.reverse:
                start, stride = memory.size(stream) - stride, -stride
            for place, value in enumerate(values):
                self.store(stream, self.moving_cell(loop.counter, start + place, stride), value)
