"""The shapes of JSON answers, for the OpenAPI document. An answer may hold further keys."""

from typing import Any, Literal, NotRequired, TypedDict

Figures = dict[str, float]
Line = list[float | None]


class Error(TypedDict):
    error: str
    status: int


class Health(TypedDict):
    status: Literal["ok"]
    state: str
    ready: bool


class Ticks(TypedDict):
    """Percentiles of the latest ticks."""

    count: int
    hertz: int
    durationMs: Figures
    latenessMs: Figures


class Component(TypedDict):
    entities: int
    tasks: dict[str, Any]
    pump: dict[str, Any] | None


class Status(TypedDict):
    state: str
    ready: bool
    project: str
    uptime: float
    tick: Ticks
    components: dict[str, Component]
    rssBytes: int
    gc: dict[str, Any]
    stalls: list[dict[str, Any]]
    liveSessions: list[str]


class Page(TypedDict):
    next: str | None


class Entity(TypedDict):
    component: str
    id: int | str
    className: str


class Entities(Page):
    entities: list[Entity]
    total: int


class Plugin(TypedDict):
    name: str
    origin: str
    hooks: list[str]
    errors: int
    timeouts: int
    dropped: int


class Plugins(TypedDict):
    plugins: list[Plugin]


class Device(TypedDict):
    """A row without an id says why no phone could be listed."""

    id: str | None
    name: str | None
    simulated: bool
    ready: bool
    needs: list[str]


class Devices(TypedDict):
    devices: list[Device]
    scenarios: list[str]


class Spread(TypedDict):
    mean: float
    min: float
    max: float
    unit: str


class Summary(TypedDict, total=False):
    """What was not measured is absent. `frames` counts frame times, and `stutter` is in percent."""

    frames: int
    seconds: float
    fps: float
    onePercentLow: float
    jank: int
    bigJank: int
    stutter: float
    frameTimeMeanMs: float
    frameTimeP95Ms: float
    frameTimeP99Ms: float
    frameTimeMaxMs: float
    jitterMs: float
    refreshRate: float
    metrics: dict[str, Spread]


class SceneSummary(TypedDict):
    name: str
    count: int
    summary: Summary


class Session(TypedDict):
    id: str
    name: str | None
    state: Literal["starting", "running", "reconnecting", "stopping", "stopped", "failed", "interrupted"]
    simulated: bool
    device: dict[str, Any]
    app: str | None
    scenario: str | None
    startedAt: float
    endedAt: float | None
    duration: float
    error: str | None
    frameSource: str | None
    summary: Summary
    scenes: list[SceneSummary]
    diagnostics: dict[str, Any]


class Sessions(Page):
    sessions: list[Session]
    total: int
    unreadable: list[str]


class Mark(TypedDict):
    time: float
    label: str


class Marks(Page):
    marks: list[Mark]


class Sample(TypedDict):
    """A frame, or a source's reading with one key for each metric."""

    kind: str
    time: float
    frameTimeMs: NotRequired[float]
    jank: NotRequired[bool]
    bigJank: NotRequired[bool]


class Samples(Page):
    samples: list[Sample]


class Accepted(TypedDict):
    """Events from before the session began are left out."""

    accepted: int


class Frames(TypedDict):
    time: list[float]
    frameTimeMs: Line


class Series(TypedDict):
    """A null value breaks the line at a gap."""

    label: str
    unit: str
    group: str
    time: list[float]
    value: Line


class Event(TypedDict):
    kind: Literal["stall", "mark", "gc"]
    server: str
    time: float
    durationMs: NotRequired[float]
    label: NotRequired[str]
    file: NotRequired[str]
    line: NotRequired[int]


class Jank(TypedDict):
    """`coincides` has the stalls and marks that overlap the frame or just precede it. That is not cause."""

    time: float
    frameTimeMs: float
    big: bool
    coincides: list[Event]


class Span(TypedDict):
    start: float
    end: float


class Scene(Span):
    name: str


class Gap(Span):
    reason: str


class Timeline(Span):
    thinned: bool
    frames: Frames
    series: dict[str, Series]
    servers: dict[str, dict[str, dict[str, Line]]]
    janks: list[Jank]
    stalls: list[Event]
    gc: list[Event]
    marks: list[Event]
    scenes: list[Scene]
    gaps: list[Gap]
    omitted: dict[str, int]


class Statistics(Span):
    summary: Summary
    server: dict[str, Figures]


class Change(TypedDict):
    metric: str
    label: str
    unit: str
    a: NotRequired[float]
    b: NotRequired[float]
    change: NotRequired[float]
    changePercent: NotRequired[float]
    verdict: Literal["better", "worse", "same"] | None


class SceneChanges(TypedDict):
    name: str
    rows: list[Change]


class Comparison(TypedDict):
    a: Session
    b: Session
    rows: list[Change]
    scenes: list[SceneChanges]
    warnings: list[str]
