"""The `mrsched` command, and how its failures reach the user."""

import io
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from mrsched import __version__
from mrsched.cli import (
    files,
    policies,
    replay,
    reports,
    scenarios,
    spark,
    studies,
    submit,
    training,
    tuning,
)
from mrsched.compiled import CORE, WHY_INTERPRETED
from mrsched.errors import OUT_OF_MEMORY, InputError, MrschedError

# Plain help: importing Rich's Markdown and syntax colouring would double the time of --help.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)


def _register(command: Callable[..., None], **settings: bool) -> None:
    first_line = (command.__doc__ or "").partition("\n")[0]  # or Typer would cut it short
    app.command(short_help=first_line, context_settings=settings)(command)


for _module in (spark, submit, scenarios, tuning, reports, policies, replay, training, files):
    for _command in _module.COMMANDS:
        _register(_command)
_register(studies.reproduce, allow_extra_args=True, ignore_unknown_options=True)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mrsched {__version__} ({': '.join(filter(None, (CORE, WHY_INTERPRETED)))})")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Compare cluster-scheduling policies, in a simulator and on real Spark."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with 0 on success, 2 on bad input and 1 on any other failure."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the locale
    try:
        app(arguments, prog_name="mrsched")
    except (MrschedError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # or even the message might not fit
        print(f"error: mrsched {OUT_OF_MEMORY}. Finished runs are kept", file=sys.stderr)
        sys.exit(1)
    except SystemExit as stop:
        if stop.code != 130 or isinstance(stop, submit.ScriptExit):  # 130 is Typer's Ctrl-C
            raise
        print("Interrupted. The runs that had finished are kept.", file=sys.stderr)
        sys.exit(1)
