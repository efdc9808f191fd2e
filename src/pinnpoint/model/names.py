"""What each name in the text stands for: a coordinate, a state, a derived quantity or something else."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pinnpoint.errors import InputError
from pinnpoint.model.elementary import BUILT_IN
from pinnpoint.model.grammar import LEIBNIZ, Line, Node

AXES = "txyz"
OPERATORS = ("d", "lap", "grad", "div")
_SUBSCRIPT = re.compile(r"(.+)_([txyz]+)")
_PRIMES = "'\u2032\u2019"


@dataclass(frozen=True)
class Names:
    coordinates: tuple[str, ...]
    states: tuple[str, ...]
    derived: dict[str, Line]
    equations: tuple[Line, ...]
    declared: Collection[str]  # the keys of [parameters]

    def split(self, line: Line, node: Node) -> tuple[str, str]:
        """A name as written, such as `u_xx`, as its stem and the axes along which it is differentiated."""
        word = str(node.children[0])
        stem, axes = _spelling(line, node, self.coordinates[0], self.declared)
        return (stem, axes) if word not in self.states and self.is_quantity(stem) else (word, "")

    def is_quantity(self, name: str) -> bool:
        return name in self.states or name in self.derived


def is_primed(node: Node) -> bool:
    return str(node.children[0])[-1] in _PRIMES


def mentioned(lines: Sequence[Line]) -> set[str]:
    """Every name that the lines may mean, stems of derivatives included."""
    words = [(line, node) for line in lines for node in line.nodes("name", "call", "leibniz")]
    return {str(node.children[0]) for _, node in words} | {_spelling(*word, "t", ())[0] for word in words}


def classify(
    lines: Sequence[Line], conditions: Sequence[Line], declared: Collection[str], available: Collection[str]
) -> Names:
    """Sort the names. `available` holds the coordinates that the data or the domain offer."""
    for line in lines:
        if line.tree.data != "equality":
            raise line.error("an equation needs an '='.")
        left = line.tree.children[0]
        if left.data == "call" and left.children[1].data in ("equality", "number"):
            raise line.error("an equation holds everywhere, so it names no place. Is it a condition?", left)
    derived = _definitions(lines, declared)
    uses = [use for line in lines for use in _differentiated(line, declared)]
    taken = {stem for stem, _, _ in uses} | set(derived) | set(declared)
    free = [axis for axis in AXES if axis not in taken]
    # `k_x` is a plain name where x is a state.
    uses = [(stem, axes, word) for stem, axes, word in uses if set(axes) <= {*free, "'"}]
    clash = next((word for stem, _, word in uses if stem in declared), None)
    if clash:
        raise InputError(
            f"{clash} differentiates a name that is listed under [parameters]. "
            f"If that name is a state, remove it there; if {clash} is a constant, list it there too."
        )
    states = tuple(dict.fromkeys(stem for stem, _, _ in uses if stem not in derived))
    equations = tuple(line for line in lines if line not in derived.values())
    # In d(V*C, t), either name may be a constant. They are states only if the equations call for them all.
    inner = [name for name in _under_operators(lines) if name not in {*taken, *AXES, "pi"}]
    if len(states) + len(inner) == len(equations):
        states += tuple(inner)
    if not states or len(states) != len(equations):
        raise _miscount(states, equations, uses)
    named = {axis for _, axes, _ in uses for axis in axes}
    return Names(_coordinates([*lines, *conditions], named, free, available), states, derived, equations, declared)


def _coordinates(
    lines: Sequence[Line], named: set[str], free: list[str], available: Collection[str]
) -> tuple[str, ...]:
    """Of the axes that name nothing else, those that the model needs. `named` are the axes of its derivatives."""
    used = named | mentioned(lines)
    operators = {node.children[0] for line in lines for node in line.nodes("call")} & set(OPERATORS)
    if operators - {"d"}:
        used |= set(available) - {"t"}
        if not used & set(free) - {"t"}:
            raise InputError("lap, grad and div need a space coordinate (x, y or z) in the data or in [domain].")
    # A prime means time, unless there is no time and no other way of differentiating.
    primed = any(is_primed(node) for line in lines for node in line.nodes("name", "call"))
    if primed and ("t" in available or operators - {"d"} or named - {"'"}):
        used.add("t")
    found = [axis for axis in free if axis in used] or [axis for axis in free if axis in available][:1] or free[:1]
    if not found:
        raise InputError("t, x, y and z all name something else, so no coordinate is left to differentiate by.")
    return tuple(found)


def _under_operators(lines: Sequence[Line]) -> list[str]:
    calls = (node for line in lines for node in line.nodes("call") if node.children[0] in OPERATORS)
    nodes = (node for call in calls for node in call.children[1].iter_subtrees_topdown() if node.data == "name")
    words = (str(node.children[0]) for node in nodes if not is_primed(node))
    return [word for word in dict.fromkeys(words) if not _SUBSCRIPT.fullmatch(word)]


def _spelling(line: Line, node: Node, prime: str, declared: Collection[str]) -> tuple[str, str]:
    word = str(node.children[0])
    match = LEIBNIZ.fullmatch(word)
    if match:
        above, below = (unicodedata.digit(match[i][-1]) if match[i] else 1 for i in (1, 4))
        if above != below:
            raise line.error(
                f"the orders above and below differ. Write (d{match[2]}/d{match[3]})^2 for a square.", node
            )
        return match[2], match[3] * above
    stem = word.rstrip(_PRIMES)
    if stem != word:
        return stem, prime * (len(word) - len(stem))
    if word not in declared and (match := _SUBSCRIPT.fullmatch(word)):
        return match[1], match[2]
    return word, ""


def _differentiated(line: Line, declared: Collection[str]) -> list[tuple[str, str, str]]:
    """Each derivative in a line: its stem, its axes (`'` where the text names none) and its text."""
    found = []
    for node in line.nodes("name", "call", "leibniz"):
        stem, axes = _spelling(line, node, "'", declared)
        if node.data == "call" and stem in ("d", "lap", "grad") and (stem != "d" or len(node.children) > 2):
            inner = node.children[1]
            # N(t) may be a state or an unknown function, and is taken for a state only in d(N(t), t).
            is_state = inner.data == "call" and stem == "d" and [*map(line.source, inner.children[1:])] == ["t"]
            if inner.data == "name" or (is_state and inner.children[0] not in BUILT_IN):
                stem = _spelling(line, inner, "'", declared)[0]
                axes = "'"
        if axes:
            found.append((stem, axes, line.source(node)))
    stems = {stem for stem, _, _ in found}
    return [use for use in found if use[2] not in stems]  # beside `v_x_t`, `v_x` is the state's own name


def _definitions(lines: Sequence[Line], declared: Collection[str]) -> dict[str, Line]:
    """The lines `name = expression`, but for those that refer back to themselves: they are equations."""
    found: dict[str, Line] = {}
    needs: dict[str, set[str]] = {}
    for line in lines:
        left, right = line.tree.children
        if left.data != "name" or _spelling(line, left, "'", declared)[1] or left.children[0] in declared:
            continue
        name = str(left.children[0])
        if name in found:
            raise line.error(f"'{name}' is already defined by {found[name].label}.", left)
        found[name] = line
        needs[name] = mentioned([Line(line.label, line.text, right)])
    for via in found:
        for reached in needs.values():
            if via in reached:
                reached |= needs[via]
    return {name: line for name, line in found.items() if name not in needs[name]}


def _miscount(states: Sequence[str], equations: Sequence[Line], uses: Sequence[tuple[str, str, str]]) -> InputError:
    if not states:
        return InputError(
            "Nothing is differentiated, so there is no state. Write a derivative as u_t, du/dt or u'. "
            "The coordinates are t, x, y and z, unless one is a state or is listed under [parameters]."
        )
    listing = "".join(f"\n    {line.text}" for line in equations)
    message = (
        f"The states and the equations differ in number. States ({len(states)}): {', '.join(states)}. "
        f"Equations ({len(equations)}):{listing}"
    )
    evolving = {stem for stem, axes, _ in uses if set(axes) & {"t", "'"}} or {states[0]}
    for word in dict.fromkeys(word for stem, _, word in uses if stem not in evolving and _SUBSCRIPT.fullmatch(word)):
        message += f"\n'{word}' reads as a derivative. For a constant, write '{word.replace('_', '')}'."
    if len(states) < len(equations):
        message += "\nA name is a state only where it is differentiated. Define any other as 'name = expression'."
    return InputError(message)
