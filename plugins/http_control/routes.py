"""Every built-in route. The server and the OpenAPI document are both made from this table."""

from __future__ import annotations

import functools

from . import answers, host_api, inputs, openapi, pages, session_api
from .access import Needs
from .replies import encode
from .route import Route
from .session_api import stored

_SESSION = "/api/sessions/{id}"


@functools.cache
def _document() -> bytes:
    return encode(openapi.document(ROUTES))


async def describe_api(context: object, request: object) -> object:
    return _document()


# fmt: off
ROUTES: tuple[Route, ...] = (
    Route("GET", "/", pages.home, "The dashboard", media=("text/html",), needs=Needs.PAGE_PASS),
    Route("GET", "/static/{file:.+}", pages.static, "The dashboard's files",
          media=("text/javascript", "text/css", "text/html"), needs=Needs.PAGE_PASS),
    Route("GET", "/healthz", host_api.health, "Whether the host answers",
          reply=answers.Health, needs=Needs.NOTHING),
    Route("GET", "/metrics", host_api.metrics, "Prometheus metrics",
          media=("text/plain", "application/openmetrics-text")),
    Route("GET", "/api/openapi.json", describe_api, "This document", media=("application/json",)),
    Route("GET", "/api/status", host_api.status, "Ticks, components, tasks, memory and stalls",
          reply=answers.Status),
    Route("GET", "/api/entities", host_api.entities, "Living entities",
          query=inputs.EntityPage, reply=answers.Entities, errors=(404,)),
    Route("GET", "/api/plugins", host_api.plugins, "Plugins, their hooks and their faults",
          reply=answers.Plugins),
    Route("GET", "/api/devices", session_api.devices, "Devices with what each needs, and scenario names",
          reply=answers.Devices),
    Route("GET", "/api/compare", stored("compare"), "Session B's figures against session A's",
          query=inputs.Pair, reply=answers.Comparison, errors=(404,)),
    Route("GET", "/api/sessions", stored("sessions"), "Sessions, newest first",
          query=inputs.ListPage, reply=answers.Sessions),
    Route("POST", "/api/sessions", session_api.start, "Start recording",
          body=inputs.NewSession, reply=answers.Session, status=201, errors=(409, 429)),
    Route("GET", _SESSION, session_api.session, "One session, live or stored", reply=answers.Session),
    Route("POST", f"{_SESSION}/stop", session_api.stop, "Stop recording, and answer once all is stored",
          reply=answers.Session, errors=(409,)),
    Route("GET", f"{_SESSION}/marks", stored("marks"), "Marks, oldest first",
          query=inputs.RecordPage, reply=answers.Marks),
    Route("POST", f"{_SESSION}/marks", session_api.mark, "Mark this moment",
          body=inputs.NewMark, reply=answers.Mark, status=201, errors=(409, 429)),
    Route("POST", f"{_SESSION}/server-events", session_api.server_events,
          "Add another server's ticks, stalls and marks, all or none",
          body=inputs.ServerEvents, reply=answers.Accepted, errors=(409, 429)),
    Route("GET", f"{_SESSION}/samples", stored("samples"), "Samples as recorded",
          query=inputs.SamplePage, reply=answers.Samples),
    Route("GET", f"{_SESSION}/timeline", stored("timeline"), "Frames, metrics and ticks, thinned for charts",
          query=inputs.ChartRange, reply=answers.Timeline),
    Route("GET", f"{_SESSION}/statistics", stored("statistics"), "The figures of a range of time",
          query=inputs.TimeRange, reply=answers.Statistics),
    Route("GET", f"{_SESSION}/export", session_api.export, "The session as a file",
          query=inputs.Export, media=("text/csv", "application/json"), streams=True),
    Route("GET", f"{_SESSION}/live", session_api.live, "Server-sent events until the session ends",
          media=("text/event-stream",), streams=True),
)
# fmt: on
