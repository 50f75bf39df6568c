"""The `lce` command: one module for each subcommand."""
