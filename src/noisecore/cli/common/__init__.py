"""Code common to the subcommands."""
