"""Records a minute of the simulated iPhone: one scene where the phone janks, one where the server stalls."""

import asyncio
import time

import EngineHost
import perf_capture


async def onBaseAppReady(isBootstrap):
    async with perf_capture.record(
        "sim", scenario="demo", name="bundled demo", onUpdate=showProgress
    ) as session:
        with session.scene("lobby"):
            await asyncio.sleep(14)

        # The demo scenario janks from its 15th second to its 25th, while this server has nothing to do.
        with session.scene("phone janks"):
            await asyncio.sleep(12)

        await asyncio.sleep(6)
        with session.scene("server stalls"):
            for _ in range(4):
                await asyncio.sleep(2)
                session.mark("rebuilding the leaderboard")
                rebuildLeaderboard()
            await asyncio.sleep(2)

        with session.scene("lobby"):
            await asyncio.sleep(17)

    summary = session.summary
    if summary.frames:
        print(
            f"[simulated] recorded {summary.frames} frames: {summary.fps:.1f} FPS, {summary.jank} Jank, "
            f"{summary.bigJank} BigJank, {summary.stutter:.2f}% Stutter. Ctrl-C stops the host"
        )


def rebuildLeaderboard():
    """Slow on purpose. The tick waits for it, and the timeline shows the stall with this line."""
    time.sleep(0.25)  # engine-host: ignore[blocking-call]


def showProgress(session):
    if session.state == "running" and session.latest.fps is not None:
        lateness = EngineHost.stats()["tick"]["latenessMs"]
        print(
            f"[simulated] {session.latest.fps:.0f} FPS, {session.summary.jank} Jank so far; "
            f"tick lateness P50 {lateness['p50']:.2f} ms, P99 {lateness['p99']:.2f} ms"
        )
