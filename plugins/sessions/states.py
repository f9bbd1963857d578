"""A session's states, and the moves between them."""

STARTING = "starting"
RUNNING = "running"
RECONNECTING = "reconnecting"
STOPPING = "stopping"
STOPPED = "stopped"
FAILED = "failed"
# No live session enters this one. It is how a stored session reads whose host died.
INTERRUPTED = "interrupted"

MOVES = {
    STARTING: {RUNNING, RECONNECTING, STOPPING},
    RUNNING: {RECONNECTING, STOPPING},
    RECONNECTING: {RUNNING, STOPPING},
    STOPPING: {STOPPED, FAILED},
}
ENDED = frozenset({STOPPED, FAILED, INTERRUPTED})
