"""The backends of a run, once its nodes have said which they can load."""

from collections.abc import Sequence
from dataclasses import replace

from gpubench.backends.outside import Outside
from gpubench.errors import InputError
from gpubench.runner.nodes import Node


def settle_outside(nodes: Sequence[Node]) -> dict[str, Outside]:
    """Each outside backend as the nodes that can run it have it, or else with its fault."""
    return {name: _settle(name, nodes) for name in nodes[0].outside}


def _settle(name: str, nodes: Sequence[Node]) -> Outside:
    loaded = [(node, node.outside[name]) for node in nodes if not node.outside[name].fault]
    if not loaded:
        return nodes[0].outside[name]
    first = loaded[0][1]
    if any(backend != first for _, backend in loaded):
        raise InputError(
            f"the workers differ in the code of {name}, or in the libraries that it imports. "
            "Install the same on all."
        )
    if any(node.can_run(name, first) for node, _ in loaded):
        return first
    cause = loaded[0][0].machine.blocked["cupy"].cause
    return replace(first, code="", versions={}, fault=f"It needs a GPU, and {cause}.")


def refusal(backend: Outside) -> str:
    return f"The backend {backend.name} cannot run. {backend.fault.removesuffix('.')}."
