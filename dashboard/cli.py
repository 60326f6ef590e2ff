"""The ``qrc`` command. Each command imports its heavy libraries only when it runs."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

app = typer.Typer(
    help="See, teach and test feedback-driven quantum reservoir computing.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # their locals could show an API key
)
for _name in ("serve", "sweep", "forecast", "report", "reproduce", "hardware"):
    if find_spec(f"dashboard.commands.{_name}"):
        _command = getattr(import_module(f"dashboard.commands.{_name}"), _name)
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name)
        else:
            app.command()(_command)


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    try:
        app()
    except (ValueError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)


if __name__ == "__main__":
    main()
