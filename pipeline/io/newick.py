"""Newick trees, read for one purpose: ordering species outward from the reference."""

import re
from dataclasses import dataclass, field

from conatlas.data.errors import InputError, some
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import MB

MAX_BYTES = 1 * MB
MAX_DEPTH = 2000
TOKEN = re.compile(r"\[[^\]]*\]|'[^']*'|[(),;:]|[^\s(),;:\[\]']+|\S")


@dataclass(eq=False)
class Node:
    parent: "Node | None" = None
    name: str = ""
    length: float | None = None
    children: list["Node"] = field(default_factory=list)

    def child(self) -> "Node":
        self.children.append(Node(self))
        return self.children[-1]


def read_leaves(source: Source) -> dict[str, Node]:
    if source.unpacked_size() > MAX_BYTES:
        raise InputError(f"is over the limit of {MAX_BYTES // MB} MB for a tree. Check that it is Newick.", source.name)
    text = source.text()
    node, depth, expects_length = Node(), 0, False
    nodes = [node]
    for match in TOKEN.finditer(text, max(text.find("("), 0)):
        token, problem = match[0], ""
        if token == ";":
            break
        if token.startswith("[") and len(token) > 1:
            continue
        if expects_length:
            expects_length = False
            try:
                node.length = float(token)
            except ValueError:
                problem = f"“{some([token])}” is not a branch length"
        elif token == "(":
            depth += 1
            nodes.append(node := node.child())
            problem = f"it is nested deeper than the limit of {MAX_DEPTH:,}" if depth > MAX_DEPTH else ""
        elif token in (",", ")"):
            if (parent := node.parent) is None:
                problem = f"“{token}” stands outside the brackets"
            elif token == ",":
                nodes.append(node := parent.child())
            else:
                node, depth = parent, depth - 1
        elif token == ":":
            expects_length = True
        else:
            node.name = f"{node.name} {token.strip(chr(39))}".strip()
        if problem:
            raise InputError(f"is not a Newick tree: {problem}.", source.name, text.count("\n", 0, match.start()) + 1)
    if depth or len(nodes) == 1:
        raise InputError("is not a Newick tree: its brackets are missing or left open.", source.name)
    leaves = [node for node in nodes if not node.children]
    if len({leaf.name for leaf in leaves}) < len(leaves):
        raise InputError("names a species twice. Give each leaf its own name.", source.name)
    return {leaf.name: leaf for leaf in leaves}


def outward_from(reference: Node) -> dict[str, float | None]:
    """Other leaves by how recently they split from the reference, each with its branch length to it.

    Sorting by branch length itself would scatter clades, because some lineages evolve faster.
    """
    found: dict[str, float | None] = {}
    node, climbed = reference, _add(0.0, reference.length)
    while node.parent:
        pending = [(other, climbed) for other in reversed(node.parent.children) if other is not node]
        while pending:
            other, above = pending.pop()
            length = _add(above, other.length)
            pending += [(child, length) for child in reversed(other.children)]
            if not other.children:
                found[other.name] = length
        node = node.parent
        climbed = _add(climbed, node.length)
    return found


def _add(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first + second
