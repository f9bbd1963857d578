"""The queries and bodies that routes take. A misspelt name is refused rather than ignored."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

Cursor = Annotated[str, Meta(max_length=200, description="The `next` of the page before")]


class Input(Struct, forbid_unknown_fields=True, rename="camel"):
    pass


class ListPage(Input):
    limit: Annotated[int, Meta(ge=1, le=500)] = 50
    cursor: Cursor | None = None


class EntityPage(ListPage):
    component: str | None = None
    class_name: str | None = None


class RecordPage(Input):
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 1000
    cursor: Cursor | None = None


class SamplePage(RecordPage):
    kind: Annotated[str, Meta(description="`frame`, or the name of a source")] | None = None


class NewSession(Input):
    device: Annotated[str, Meta(description="`sim`, or a UDID")]
    app: Annotated[str, Meta(description="The bundle id of the app to follow")] | None = None
    scenario: Annotated[str, Meta(description="The name of a simulator scenario, never a path")] | None = None
    duration: Annotated[float, Meta(gt=0, description="Seconds, after which it stops by itself")] | None = (
        None
    )
    name: str | None = None


class NewMark(Input):
    label: str


class TimeRange(Input):
    start: Annotated[float, Meta(description="Seconds from the session's start")] | None = None
    end: float | None = None


class ChartRange(TimeRange):
    points: Annotated[int, Meta(ge=2, le=20_000, description="The most points in a line")] = 2000


class Pair(Input):
    a: Annotated[str, Meta(description="The id of the session to compare with")]
    b: str


class Export(Input):
    format: Literal["csv", "json", "trace"] = "csv"


class ServerEvent(Input, omit_defaults=True):
    kind: Literal["tick", "stall", "mark"]
    time: Annotated[float, Meta(description="When it began, in Unix seconds by the sender's clock")]
    duration_ms: Annotated[float, Meta(description="A stall needs it")] | None = None
    lateness_ms: float | None = None
    label: Annotated[str, Meta(description="A mark needs it")] | None = None
    callback: str | None = None
    file: str | None = None
    line: int | None = None


class ServerEvents(Input):
    server: Annotated[str, Meta(description="The name of its row in the charts")]
    sent_at: Annotated[float, Meta(description="The sender's clock as it sends, which gives its offset")]
    events: list[ServerEvent]
