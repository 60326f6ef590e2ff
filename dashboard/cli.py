"""The ``qrc`` command. Each command imports its heavy libraries only when it runs."""

import sys

import typer

from dashboard.commands.forecast import forecast
from dashboard.commands.hardware import hardware
from dashboard.commands.report import report
from dashboard.commands.reproduce import reproduce
from dashboard.commands.serve import serve
from dashboard.commands.sweep import sweep

app = typer.Typer(
    help="See, teach and test feedback-driven quantum reservoir computing.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # their locals could show an API key
)
for _command in (serve, sweep, forecast, report, reproduce):
    app.command()(_command)
app.add_typer(hardware, name="hardware")


def main() -> None:
    try:
        app()
    except (ValueError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)


if __name__ == "__main__":
    main()
