"""The commands. Each imports its part of the library only when it runs, so that help is quick."""

import typer

from gpubench.cli import compare, doctor, export, preset, report, run, tune

app = typer.Typer(
    help="Accuracy and runtime of SVMs by data scale, normalization and kernel, on CPU and GPU.",
    epilog="Start with: gpubench run quickstart",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command(epilog=preset.listing())(run.run)
app.command()(report.report)
app.command()(export.export)
app.command()(compare.compare)
app.command()(tune.tune)
app.command()(preset.preset)
app.command()(doctor.doctor)
