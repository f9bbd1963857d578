"""The rows that a frame leaves in the activity trace.

No public capture holds a FrameLifetime row. The names follow Apple's code as decompiled in public;
the format strings and the order of arguments are guesses, on which the collector must not depend.
"""

from collections.abc import Mapping

from .bytecode import Hole, Value, compile_records, push_number
from .clock import DeviceClock, ticks
from .frames import refresh_interval
from .phone import Presentation
from .scenario import Scenario

LATENCY = ticks(0.02)
OTHER_APPS_LOG = "Message from Alex: see you at eight"
_DISPLAY_SERVER: list[Value] = [71, "backboardd"]
_CHAT_APP: list[Value] = [388, "Chat"]

Record = list[tuple[str, Mapping[str, Value]]]


def _signpost(
    name: str, event: str, category: str, arguments: Mapping[str, Value], sends_time: bool = False
) -> Record:
    text = "".join(f"{key}=%{{public, name={key}}}llu " for key in arguments)
    message: list[Value] = []
    if event != "Event":
        text = f"%{{public, signpost.description:{event.lower()}_time}}llu {text}"
        message += [["uint64", Hole("time")]] * sends_time
    for key, value in arguments.items():
        message += [["narrative-text", f"{key}="], ["uint64", value]]
    shared: dict[str, Value] = {
        "time": Hole("time"),
        "process": _DISPLAY_SERVER,
        "thread": [1803, _DISPLAY_SERVER],
        "format-string": text,
        "subsystem": "com.apple.coreanimation",
        "category": category,
        "identifier": Hole("swap"),
    }
    row = {**shared, "event-type": event, "message": message or None, "scope": "Process", "name": name}
    record: Record = [("os-signpost", row)]
    for key, value in arguments.items():
        record.append(("os-signpost-arg", {**shared, "name": key, "value": value, "signpost-name": name}))
    return record


_LOG: Mapping[str, Value] = {
    "time": Hole("time"),
    "process": _CHAT_APP,
    "thread": [5120, _CHAT_APP],
    "message-type": "Default",
    "format-string": "%{public}s",
    "subsystem": "com.example.chat",
    "category": "inbox",
    "message": [["string", OTHER_APPS_LOG]],
}


class SignpostWriter:
    def __init__(self, scenario: Scenario, clock: DeviceClock) -> None:
        self._scenario = scenario
        self._clock = clock
        sends_time = scenario.version < (27,)
        begin: dict[str, Value] = {"frame_seed": Hole("swap"), "buffer_count": 3}
        if refresh := refresh_interval(scenario):
            begin["refresh_interval"] = refresh
        previous: dict[str, Value] = {"prev_frame": Hole("previous")}
        self.opening, templates = compile_records(
            [
                _signpost("FrameLifetime", "Begin", "IOMFBServer", begin, sends_time),
                _signpost("FrameLifetime", "End", "IOMFBServer", previous, sends_time),
                _signpost("FrameLifetime", "End", "IOMFBServer", {}, sends_time),
                _signpost("FrameLifetime", "End", "IOMFBServer.Stalls", {}, sends_time),
                _signpost("ContextInfo", "Event", "IOMFBServer", {"pid": 501}),
                [("os-log", _LOG)],
            ]
        )
        self._begin, self._end, self._bare_end, self._stall_end, self._context, self._log = templates

    def rows(self, frame: Presentation) -> bytes:
        quirks, noise = self._scenario.quirks, self._scenario.noise_per_frame
        time = self._clock.continuous(frame.moment)
        holes = {b"swap": push_number(frame.swap), b"time": push_number(time)}
        code = b""
        if "no-signposts" not in quirks:
            code = self._begin % {**holes, b"time": push_number(max(0, time - LATENCY))}
            if frame.previous is None or "no-prev-frame" in quirks:
                code += self._bare_end % holes
            else:
                previous = push_number(max(0, self._clock.continuous(frame.previous)))
                code += self._end % {**holes, b"previous": previous}
            if "rows-repeated" in quirks and frame.swap % 5 == 0:
                code += self._stall_end % holes
        if noise:
            code += (self._log % holes) * (noise - noise // 2) + (self._context % holes) * (noise // 2)
        return code
