"""`gpubench doctor`."""

from typing import Annotated

import typer


def doctor(
    backend: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST", help="Outside backends to try too: FILE.py:NAME, MODULE:NAME."
        ),
    ] = None,
) -> None:
    """Show which backends can run here, and how to get the others."""
    from gpubench.backends.outside import find_outside, installed
    from gpubench.backends.registry import BACKENDS
    from gpubench.measure.machine import survey
    from gpubench.runner.backends import settle_outside
    from gpubench.runner.nodes import local_nodes
    from gpubench.study.axes import AXES
    from gpubench.terminal import printable

    asked = AXES["backend"].read(",".join(backend)) if backend else ()
    if outside := find_outside([*installed(), *asked]):
        with local_nodes(True, False, typer.echo, outside) as nodes:
            machine, outside = nodes()[0].machine, list(settle_outside(nodes()).values())
    else:
        machine = survey({}, with_gpu=True)
    width = max(map(len, [*BACKENDS, *(each.name for each in outside)]))

    def say(name: str, text: str) -> None:
        typer.echo(printable(f"{name:{width}} {text}"))

    for name, built_in in BACKENDS.items():
        if obstacle := machine.blocked.get(name):
            say(name, f"cannot run: {obstacle.cause}")
            say("", obstacle.remedy)
        else:
            say(name, f"ready on {machine.label(built_in.device)}")
    for each in outside:
        if each.fault:
            say(each.name, f"cannot run: {each.fault}")
        else:
            say(each.name, f"ready on {machine.label(each.device)}")
            say("", ", ".join(map(" ".join, [("code", each.code), *each.versions.items()])))
    if others := machine.gpu.other_processes:
        typer.echo(f"\nThe GPU is in use by {', '.join(others)}.")
    typer.echo()
    for name, value in (machine.hardware | machine.software).items():
        typer.echo(f"{name:14} {value}")
