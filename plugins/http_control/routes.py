"""Every built-in route."""

from __future__ import annotations

from . import host_api, inputs, pages, session_api
from .access import Needs
from .route import Route
from .session_api import stored

_SESSION = "/api/sessions/{id}"

ROUTES = (
    Route("GET", "/", pages.home, "The host and its latest sessions", needs=Needs.PAGE_PASS),
    Route("GET", "/healthz", host_api.health, "Whether the host answers", needs=Needs.NOTHING),
    Route("GET", "/api/status", host_api.status, "Ticks, components, tasks, memory and stalls"),
    Route(
        "GET", "/api/entities", host_api.entities, "Living entities", query=inputs.EntityPage, errors=(404,)
    ),
    Route("GET", "/api/plugins", host_api.plugins, "Plugins, their hooks and their faults"),
    Route(
        "GET", "/api/devices", session_api.devices, "Devices with what each still needs, and scenario names"
    ),
    Route("GET", "/api/sessions", stored("sessions"), "Sessions, newest first", query=inputs.ListPage),
    Route(
        "POST",
        "/api/sessions",
        session_api.start,
        "Start recording",
        body=inputs.NewSession,
        status=201,
        errors=(409, 429),
    ),
    Route("GET", _SESSION, session_api.session, "One session, live or stored"),
    Route(
        "POST",
        f"{_SESSION}/stop",
        session_api.stop,
        "Stop recording, and answer once all is stored",
        errors=(409,),
    ),
    Route("GET", f"{_SESSION}/marks", stored("marks"), "Marks, oldest first", query=inputs.RecordPage),
    Route(
        "POST",
        f"{_SESSION}/marks",
        session_api.mark,
        "Mark this moment",
        body=inputs.NewMark,
        status=201,
        errors=(409, 429),
    ),
    Route("GET", f"{_SESSION}/samples", stored("samples"), "Samples as recorded", query=inputs.SamplePage),
    Route(
        "GET",
        f"{_SESSION}/live",
        session_api.live,
        "Server-sent events until the session ends",
        reply=("text/event-stream",),
        streams=True,
    ),
)
