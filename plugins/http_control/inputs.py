"""The queries and bodies that routes take. A misspelt name is refused rather than ignored."""

from __future__ import annotations

from typing import Annotated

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
