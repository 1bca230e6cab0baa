"""Order straight-line code so that few values are alive at once.

Flattening leaves one array operation after another, so every element would be spilled to the
stack between them. LLVM's own scheduler does not look far enough to undo that.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ctrnn_synergies.fuse.graph import Node

# These read more than their arguments, so nothing moves past them.
_BARRIERS = frozenset({"loop", "final", "stream"})


def ordered(nodes: Sequence[Node]) -> Iterator[Node]:
    """The nodes, given in any order that works, in one that needs fewer registers."""
    run: list[Node] = []
    for node in nodes:
        if node.op in _BARRIERS:
            yield from _on_demand(run)
            yield node
            run = []
        else:
            run.append(node)
    yield from _on_demand(run)


def _on_demand(nodes: Sequence[Node]) -> list[Node]:
    """Compute each value just before its first use, or as soon as that ends another's life."""
    waiting, users = set(nodes), defaultdict(list)
    for node in nodes:
        for arg in dict.fromkeys(node.args):
            users[arg].append(node)
    uses_left = Counter({arg: len(its) for arg, its in users.items()})
    missing_args = {node: len(waiting.intersection(node.args)) for node in nodes}
    order: list[Node] = []

    def is_ready(node: Node) -> bool:
        return node in waiting and not missing_args[node]

    def frees(node: Node) -> bool:
        return any(uses_left[arg] == 1 and arg.op != "const" for arg in node.args)

    def put(first: Node) -> None:
        due = [first]
        while due:
            node = due.pop()
            if node not in waiting:
                continue
            waiting.remove(node)
            order.append(node)
            for arg in set(node.args):
                uses_left[arg] -= 1
            for user in users[node]:
                missing_args[user] -= 1
            due += [user for user in users[node] if is_ready(user) and frees(user)][::-1]

    for root in [node for node in nodes if node not in users]:
        path = [root]
        while path:
            missing = [arg for arg in path[-1].args if arg in waiting]
            if missing:
                path += missing[::-1]
            else:
                put(path.pop())
    return order
