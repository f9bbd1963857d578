from types import SimpleNamespace

from engine_host import FairnessGate
from engine_host.plugins.capture.collector.filter import FrameFilter

ANIMATION = "com.apple.coreanimation"
FRAMES = [
    SimpleNamespace(subsystem=ANIMATION, category="IOMFBServer", name="FrameLifetime"),
    SimpleNamespace(subsystem=ANIMATION, category="IOMFBServer.Stalls", name="FrameLifetime"),
]
OTHERS = [
    SimpleNamespace(subsystem=ANIMATION, category="IOMFBServer", name="ContextInfo"),
    SimpleNamespace(subsystem=ANIMATION, category="CAMetalLayer", name="FrameLifetime"),
    SimpleNamespace(subsystem=ANIMATION, category="IOMFBServer"),
    SimpleNamespace(subsystem=None, category=None),
]


async def test_it_passes_frames_only_and_yields_every_64_rows():
    async def rows():
        for row in (FRAMES + OTHERS) * 64:
            yield row

    accepted, rejected = [], []
    frames = FrameFilter(FairnessGate(64, "message-limit", clock=lambda: 0))
    await frames.run(rows(), accepted.append, rejected.append)
    assert (accepted, rejected) == (FRAMES * 64, OTHERS * 64)
    diagnostics = frames.diagnostics()
    assert (diagnostics["filterMessageCount"], diagnostics["filterMatchedCount"]) == (384, 128)
    assert diagnostics["filterYieldReasonCounts"] == {"message-limit": 6, "active-time": 0}
    assert diagnostics["filterMaxBurstMessageCount"] == 64
