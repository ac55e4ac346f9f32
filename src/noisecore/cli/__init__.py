"""The ``noisecore`` command.

Every module of this package defines the subcommand of the same name, as ``command``.
``--help`` imports them all, so their imports of NumPy, polars and scikit-learn are lazy.
"""

import atexit
import gc
import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Any, NoReturn

import click

from noisecore import __version__
from noisecore.cli.common.output import flush_messages, log_warning

_EXIT_BAD_INPUT, _EXIT_INTERRUPTED = 2, 130


class _LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> None:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log_warning(str(message))
            super().invoke(ctx)
        flush_messages()

    def main(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Run a command, and report bad input as one line."""
        kwargs["standalone_mode"] = False
        # Garbage collection at exit would take a tenth of a short command's run time.
        atexit.register(gc.freeze)
        try:
            sys.exit(super().main(*args, **kwargs))
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(_EXIT_BAD_INPUT)
        except click.Abort:
            _exit_with_error("interrupted", _EXIT_INTERRUPTED)
        except click.ClickException as error:
            _exit_with_error(error.format_message())
        except OSError as error:
            _exit_with_error(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            )
        except ValueError as error:
            _exit_with_error(str(error))
        except MemoryError:
            _exit_with_error("out of memory")


def _exit_with_error(message: str, exit_code: int = _EXIT_BAD_INPUT) -> NoReturn:
    click.echo(f"noisecore: error: {' '.join(map(str.strip, message.splitlines()))}", err=True)
    sys.exit(exit_code)


@click.group(
    cls=_LazyCommandGroup,
    name="noisecore",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="noisecore")
def main() -> None:
    """Find mislabelled rows and rank features in large, dirty tables."""
