"""The one way that a command gives up."""

import click


class Failure(click.ClickException):
    """A wrong call, or a file that cannot be checked: one message, and exit status 2."""

    exit_code = 2
