"""The one exception that bad input raises."""


class TrackerError(Exception):
    """Something the user can put right. The message is one line and names the cause."""
