"""Newick trees, read for one purpose: ordering species outward from the reference."""

import re
from dataclasses import dataclass, field

from conatlas.data.errors import InputError, some
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import MB

MAX_BYTES = 1 * MB
MAX_DEPTH = 2000
# An apostrophe quotes only where a name begins. UCSC leaves David's_myotis bare, and the standard doubles it.
TOKEN = re.compile(r"\[[^\]]*\]|'[^']*(?:''[^']*)*'|[(),;:]|[^\s(),;:\[\]]+|\S")


@dataclass(eq=False)
class Node:
    """A leaf or a fork. `length` is that of the branch to its parent, where the tree gives one."""

    parent: "Node | None" = None
    name: str = ""
    length: float | None = None
    children: list["Node"] = field(default_factory=list)

    def add_child(self) -> "Node":
        """Returns the new, unnamed child."""
        self.children.append(Node(parent=self))
        return self.children[-1]


class _MisplacedTokenError(Exception):
    """Its text says what is wrong."""


class _TreeBuilder:
    """Takes a tree's tokens one at a time, since recursion would overflow on a deep tree."""

    def __init__(self, *, has_commas: bool) -> None:
        self._has_commas = has_commas  # multiz writes a blank between two branches: ((a b) c)
        self.node = Node()
        self.nodes = [self.node]
        self.depth = 0
        self._expects_length = False

    def add(self, token: str) -> None:
        follows_a_branch = bool(self.node.name or self.node.children) and not self._expects_length
        if not self._has_commas and follows_a_branch and token not in (")", ":"):
            self._begin_child_of(self._parent(token))

        if self._expects_length:
            self._set_length(token)
        elif token == "(":
            self.depth += 1
            if self.depth > MAX_DEPTH:
                raise _MisplacedTokenError(f"it is nested deeper than the limit of {MAX_DEPTH:,}")
            self._begin_child_of(self.node)
        elif token == ",":
            self._begin_child_of(self._parent(token))
        elif token == ")":
            self.node = self._parent(token)
            self.depth -= 1
        elif token == ":":
            self._expects_length = True
        else:
            is_quoted = token.startswith("'") and token.endswith("'")
            word = token[1:-1].replace("''", "'") if is_quoted else token
            self.node.name = f"{self.node.name} {word}".strip()

    def _set_length(self, token: str) -> None:
        self._expects_length = False
        try:
            self.node.length = float(token)
        except ValueError as error:
            raise _MisplacedTokenError(f"“{some([token])}” is not a branch length") from error

    def _begin_child_of(self, parent: Node) -> None:
        self.node = parent.add_child()
        self.nodes.append(self.node)

    def _parent(self, token: str) -> Node:
        if self.node.parent is None:
            raise _MisplacedTokenError(f"“{token}” stands outside the brackets")
        return self.node.parent


def read_leaves(source: Source) -> dict[str, Node]:
    """The leaves of the file's first tree, by name. Text before its first bracket is skipped."""
    if source.unpacked_size() > MAX_BYTES:
        raise InputError(f"is over the limit of {MAX_BYTES // MB} MB for a tree. Check that it is Newick.", source.name)
    text = source.text()
    start = max(text.find("("), 0)
    tree = _TreeBuilder(has_commas="," in text[start:].partition(";")[0])
    for found in TOKEN.finditer(text, start):
        token = found.group()
        if token == ";":
            break
        is_comment = token.startswith("[") and len(token) > 1
        if is_comment:
            continue
        try:
            tree.add(token)
        except _MisplacedTokenError as problem:
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"is not a Newick tree: {problem}.", source.name, line) from problem
    if tree.depth or len(tree.nodes) == 1:
        raise InputError("is not a Newick tree: its brackets are missing or left open.", source.name)
    leaves = [node for node in tree.nodes if not node.children]
    if len({leaf.name for leaf in leaves}) < len(leaves):
        raise InputError("names a species twice. Give each leaf its own name.", source.name)
    return {leaf.name: leaf for leaf in leaves}


def outward_from(reference: Node) -> dict[str, float | None]:
    """Other leaves by how recently they split from the reference, each with its branch length to it.

    Sorting by branch length itself would scatter clades, because some lineages evolve faster.
    """
    found: dict[str, float | None] = {}
    node = reference
    climbed = _add(0.0, reference.length)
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
