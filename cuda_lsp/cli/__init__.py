"""The commands and their output formats."""

from cuda_lsp.cli.commands import main

__all__ = ["main"]
