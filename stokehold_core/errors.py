"""The one kind of error that the user, rather than the code, has to put right."""


class UserError(Exception):
    """Bad input or settings. The command line prints the message as one line, with no traceback."""
