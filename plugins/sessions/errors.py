"""Why a request about a session was refused."""

from engine_host import HostError


class BadRequest(HostError):
    """A value is of the wrong type or out of range."""


class UnknownSession(HostError):
    """No session has that id."""


class WrongState(HostError):
    """The session, or its device, cannot do that now."""


class LimitReached(HostError):
    """A stated limit would be passed."""
