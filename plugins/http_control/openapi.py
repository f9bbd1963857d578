"""The OpenAPI document, made from the route table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import msgspec

from .access import Needs
from .answers import Error
from .route import Route

API_VERSION = "1"
_VARIABLE = re.compile(r"\{(\w+)(?::[^}]*)?\}")
_VARIABLES = {"id": 'A session\'s id, a unique start of one, or "latest"', "file": "A file of the dashboard"}


def document(routes: Sequence[Route]) -> dict[str, Any]:
    shapes = list(dict.fromkeys([Error, *(s for r in routes for s in (r.query, r.body, r.reply) if s)]))
    made, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(shapes, made, strict=True))
    queries = {query: components.pop(query.__name__) for query in {route.query for route in routes} if query}
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        operation = _operation(route, schemas, queries[route.query] if route.query else {})
        paths.setdefault(_VARIABLE.sub(r"{\1}", route.path), {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "engine-host", "version": API_VERSION},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[Any, Any], query: dict[str, Any]) -> dict[str, Any]:
    def as_json(shape: object) -> dict[str, Any]:
        return {"application/json": {"schema": schemas[shape]}}

    def response(status: int, content: dict[str, Any]) -> dict[str, Any]:
        return {"description": HTTPStatus(status).phrase, "content": content}

    variables = _VARIABLE.findall(route.path)
    parameters = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "description": _VARIABLES[name],
            "schema": {"type": "string"},
        }
        for name in variables
    ]
    parameters += [
        {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
        for name, schema in query.get("properties", {}).items()
    ]
    implied = {
        400: route.query or route.body,
        401: route.needs is not Needs.NOTHING,
        404: variables,
        413: route.body,
    }
    errors = sorted({*route.errors, *(status for status, applies in implied.items() if applies)})
    content = as_json(route.reply) if route.reply else {media: {} for media in route.media}
    operation = {
        "operationId": route.handler.__name__,
        "summary": route.summary,
        "parameters": parameters,
        "responses": {
            str(route.status): response(route.status, content),
            **{str(status): response(status, as_json(Error)) for status in errors},
            "default": {
                "description": "A refusal or a limit that any route can meet",
                "content": as_json(Error),
            },
        },
    }
    if route.body:
        operation["requestBody"] = {"required": True, "content": as_json(route.body)}
    if route.needs is Needs.NOTHING:
        operation["security"] = []
    return operation
