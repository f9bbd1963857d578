"""Logs each jank, and says when the frame rate falls below `minFps` and when it recovers."""

from engine_host import hookimpl

requires = ["capture"]


def create_plugin(host, settings):
    return Alerts(host.service.log, settings.number("minFps", 50))


class Alerts:
    def __init__(self, log, min_fps):
        self.log = log
        self.min_fps = min_fps
        self.seen = set()
        self.slow = set()

    @hookimpl
    async def capture_samples(self, session, samples):
        prefix = "alerts [simulated]:" if session.simulated else "alerts:"
        if session.id not in self.seen:
            self.seen.add(session.id)
            self.log.info(f"{prefix} samples are arriving; watching for janks and under {self.min_fps:g} FPS")
        for sample in samples:
            if sample.kind == "frame" and sample.values["jank"]:
                self.log.warning(
                    f"{prefix} jank of {sample.values['frameTimeMs']:.0f} ms at {sample.time:.1f} s"
                )

        fps = session.latest.fps
        if fps is not None and (fps < self.min_fps) != (session.id in self.slow):
            self.slow ^= {session.id}
            self.log.info(f"{prefix} {'down' if fps < self.min_fps else 'back'} to {fps:.0f} FPS")

    @hookimpl
    def session_state_changed(self, session, state):
        if state in ("stopped", "failed"):
            self.seen.discard(session.id)
            self.slow.discard(session.id)
