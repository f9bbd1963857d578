"""What a cell tells a client. Each event is a tuple that starts with one of these numbers."""

from __future__ import annotations

import enum
import struct


class Event(enum.IntEnum):
    ENTER_WORLD = 0  # id, type name, properties, position, direction, on ground
    LEAVE_WORLD = 1  # id. For the player, it also ends the space and every other entity.
    ENTER_SPACE = 2  # player's id, space id, space data
    LEAVE_SPACE = 3  # player's id. It also ends every other entity.
    PROPERTY = 4  # id, entity component's name or "", name, value
    CALL = 5  # id, entity component's name or "", name, arguments
    MOVES = 6  # MOVE records, joined
    PLACE = 7  # id, position or None, direction or None: the server moved what this client drives.
    SPACE_DATA = 8  # space id, key, value or None
    CONTROL = 9  # id, whether this client now drives it


#: id, x, y, z, roll, pitch, yaw, on ground
MOVE = struct.Struct("<i6f?")

# Messages carry exact builtin types only.
ENTER_WORLD, LEAVE_WORLD, ENTER_SPACE, LEAVE_SPACE, PROPERTY, CALL, MOVES, PLACE, SPACE_DATA, CONTROL = map(
    int, Event
)
