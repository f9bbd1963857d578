"""Routes about the host itself."""

from __future__ import annotations

import asyncio
import bisect
from typing import TYPE_CHECKING, Any

from aiohttp import hdrs, web

from .replies import Refusal

if TYPE_CHECKING:
    from .context import Context
    from .inputs import EntityPage

_ENTITIES_BETWEEN_YIELDS = 2000


async def health(context: Context, request: web.Request) -> object:
    return {"status": "ok", "state": context.host.state, "ready": context.host.ready}


async def status(context: Context, request: web.Request) -> dict[str, Any]:
    host = context.host
    return {
        "state": host.state,
        "ready": host.ready,
        "project": host.project.root.name,
        **host.monitor.snapshot(),
        "liveSessions": [session.id for session in context.capture.live()],
    }


async def metrics(context: Context, request: web.Request) -> object:
    body, media_type = context.metrics.expose(request.headers.get(hdrs.ACCEPT, ""))
    return web.Response(body=body, headers={hdrs.CONTENT_TYPE: media_type})


async def plugins(context: Context, request: web.Request) -> object:
    return {"plugins": context.host.plugins.describe()}


async def entities(context: Context, request: web.Request, query: EntityPage) -> object:
    """Pages go by component and id, so entities that come and go do not shift those that stay."""
    components = context.host.components
    if query.component is not None and query.component not in components:
        raise Refusal(404, f"no component {query.component!r}; there are {', '.join(components)}")
    after_name, after_id = _read_cursor(context, query.cursor)
    rows: list[dict[str, Any]] = []
    total = 0
    for name in [query.component] if query.component else sorted(components):
        alive = components[name].entities
        order = str if _has_named_entities(context, name) else None
        ids = await _of_class(alive, sorted(alive, key=order), query.class_name)
        total += len(ids)
        if name >= after_name:
            position = bisect.bisect_right(ids, after_id, key=order) if name == after_name else 0
            while position < len(ids) and len(rows) <= query.limit:
                if (entity := alive.get(ids[position])) is not None:
                    # Scripts keep passwords and keys under any name they like, so no property is shown.
                    rows.append({"component": name, "id": ids[position], "className": entity.className})
                position += 1
    shown = rows[: query.limit]
    cursor = "{component}:{id}".format(**shown[-1]) if len(rows) > len(shown) else None
    return {"entities": shown, "next": cursor, "total": total}


def _has_named_entities(context: Context, component: str) -> bool:
    """Plugins may choose their entities' ids, as sessions do. The engine's are all numbers."""
    return component == context.host.service.name


def _read_cursor(context: Context, cursor: str | None) -> tuple[str, Any]:
    if cursor is None:
        return "", None
    component, _, last = cursor.partition(":")
    try:
        return component, last if _has_named_entities(context, component) else int(last)
    except ValueError:
        raise Refusal(400, f"bad query: {cursor!r} is not a cursor of this list") from None


async def _of_class(alive: dict[int, Any], ids: list[int], class_name: str | None) -> list[int]:
    if class_name is None:
        return ids
    matching: list[int] = []
    for start in range(0, len(ids), _ENTITIES_BETWEEN_YIELDS):
        batch = ids[start : start + _ENTITIES_BETWEEN_YIELDS]
        matching += [each for each in batch if each in alive and alive[each].className == class_name]
        await asyncio.sleep(0)
    return matching
