"""Run the ``noisecore`` command in the test process."""

import json

from click.testing import CliRunner

from noisecore.cli import main


def run_command(command_line, *paths, exit_code=0):
    arguments = [*command_line.split(), *map(str, paths)]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.stderr
    return result


def run_json(command_line, *paths):
    return json.loads(run_command(f"{command_line} --json", *paths).stdout)


def get_error(command_line, *paths):
    """Assert that the command exits with code 2 and prints only one stderr line. Return it."""
    result = run_command(command_line, *paths, exit_code=2)
    (error_line,) = result.stderr.splitlines()
    assert result.stdout == "" and error_line.startswith("noisecore: error: ")
    return error_line
