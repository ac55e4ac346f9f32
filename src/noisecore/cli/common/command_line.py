"""Reconstruct a command line from the parsed parameters."""

import shlex
from collections.abc import Collection, Sequence

import click
from click.core import ParameterSource


def format_command_line(
    command_name: str | None = None,
    parameter_names: Collection[str] | None = None,
    extra_arguments: Sequence[object] = (),
) -> str:
    """Return the running command, or ``command_name`` with the values of ``parameter_names``."""
    context = click.get_current_context()
    arguments = ["noisecore", command_name or str(context.info_name)]
    parameters = context.command.params
    for parameter in sorted(parameters, key=lambda parameter: isinstance(parameter, click.Option)):
        name = str(parameter.name)
        is_selected = parameter_names is None or name in parameter_names
        if not is_selected or context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        if isinstance(value, bool):
            arguments.append((parameter.opts if value else parameter.secondary_opts)[-1])
            continue
        option = parameter.opts[-1:] if isinstance(parameter, click.Option) else []
        for item in value if isinstance(value, tuple) else [value]:
            arguments += [*option, str(item)]
    return shlex.join([*arguments, *map(str, extra_arguments)])
