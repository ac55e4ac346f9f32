"""Load files as a dataset or as rankings: target, column roles and notes. Never prints."""
