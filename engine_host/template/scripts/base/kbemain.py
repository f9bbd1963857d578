import asyncio
import os

import KBEngine
import perf_capture
import rules


def onBaseAppReady(isBootstrap):
    KBEngine.globalData["shop"] = KBEngine.createEntityLocally("Shop", {"stock": rules.FULL_STOCK})
    print("the shop is open")
    if seconds := float(os.environ.get("RECORD_SECONDS", "5")):
        return recordOpening(seconds)  # A coroutine that a callback returns becomes a task.


async def recordOpening(seconds):
    # For a real phone, give its UDID from `engine-host devices`, and app="your.bundle.id".
    async with perf_capture.record(device="sim", name="opening") as session:
        with session.scene("shop opens"):
            await asyncio.sleep(seconds)
    if session.summary.frames:
        label = "[simulated] " if session.simulated else ""
        print(f"{label}recorded {session.summary.frames} frames at {session.summary.fps:.1f} FPS")
