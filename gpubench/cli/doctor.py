"""`gpubench doctor`."""

import typer


def doctor() -> None:
    """Show which backends can run here, and how to get the others."""
    from gpubench.backends.registry import BACKENDS
    from gpubench.measure.machine import survey

    machine = survey({}, with_gpu=True)
    for name, backend in BACKENDS.items():
        if obstacle := machine.blocked.get(name):
            typer.echo(f"{name:10} cannot run: {obstacle.cause}\n{'':10} {obstacle.remedy}")
        else:
            typer.echo(f"{name:10} ready on {machine.label(backend.device)}")
    if others := machine.gpu.other_processes:
        typer.echo(f"\nThe GPU is in use by {', '.join(others)}.")
    typer.echo()
    for name, value in (machine.hardware | machine.software).items():
        typer.echo(f"{name:14} {value}")
