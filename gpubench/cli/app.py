"""The commands. Each imports its part of the library only when it runs, so that help is quick."""

import typer

from gpubench.cli import compare, doctor, export, gate, preset, report, run, tune
from gpubench.cli.axes import StudyCommand

# \b keeps the lines of a paragraph apart.
PRESETS = "\b\nPresets (copy one with: gpubench preset NAME > study.toml):\n{presets}"

app = typer.Typer(
    help="Accuracy and runtime of SVMs by data scale, normalization and kernel, on CPU and GPU.",
    epilog="Start with: gpubench run quickstart",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command(cls=StudyCommand, epilog=PRESETS)(run.run)
app.command()(report.report)
app.command()(export.export)
app.command()(compare.compare)
app.command(cls=StudyCommand, epilog=PRESETS)(gate.gate)
app.command(cls=StudyCommand)(tune.tune)
app.command()(preset.preset)
app.command()(doctor.doctor)
