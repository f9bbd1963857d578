import json

from captures import CAPTURE_ON, WORKED_EXAMPLE, archive_of, wait
from hosts import ASYNCIO_ON


def test_an_async_callback_records_scenes_and_marks(boot):
    script = """
        import asyncio
        import perf_capture

        async def onBaseAppReady(isBootstrap):
            async with perf_capture.record(device="sim", scenario="smooth") as session:
                print("inside", session.state, session.simulated)
                with session.scene("boss fight"):
                    await asyncio.sleep(0.5)
                    session.mark("boss down")
                    await asyncio.sleep(0.5)
                await asyncio.sleep(0.2)
            print("after", session.state, round(session.summary.fps), session.summary.jank)
    """
    host = boot({**CAPTURE_ON, **ASYNCIO_ON, "scripts/base/kbemain.py": script})
    wait(host, lambda: "after" in host.log_text())
    assert "inside running True" in host.log_text() and "after stopped 60 0" in host.log_text()
    timeline = archive_of(host).timeline("latest")
    [scene], [mark] = timeline["scenes"], timeline["marks"]
    assert (scene["name"], mark["label"]) == ("boss fight", "boss down")
    assert scene["start"] < mark["time"] < scene["end"]
    [figures] = archive_of(host).session("latest")["scenes"]
    assert (
        figures["summary"] == archive_of(host).statistics("latest", scene["start"], scene["end"])["summary"]
    )
    assert figures["summary"]["frames"] > 0


def test_synchronous_callbacks_in_two_components_with_asyncio_off(boot):
    files = {
        "short.json": json.dumps({"frameTimesMs": WORKED_EXAMPLE, "speed": 20}),
        "scripts/base/kbemain.py": """
            import perf_capture

            def onBaseAppReady(isBootstrap):
                session = perf_capture.record(scenario="short.json", onEnd=done)
                print("at first", session.state, session.summary.fps)
                session.scene("all of it")

            def done(session):
                print("done", session.summary.frames, session.summary.bigJank)
        """,
        "scripts/interface/kbemain.py": """
            import perf_capture

            def onInterfaceAppReady():
                perf_capture.mark("nobody is recording yet")
                perf_capture.scene("from interfaces")
        """,
    }
    host = boot({**CAPTURE_ON, **files})
    wait(host, lambda: "done" in host.log_text())
    assert "at first starting None" in host.log_text() and "done 100 1" in host.log_text()
    scenes = archive_of(host).session("latest")["scenes"]
    assert {each["name"]: each["summary"]["frames"] for each in scenes} == {
        "all of it": 100,
        "from interfaces": 100,
    }


def test_a_recording_that_cannot_start_raises_with_the_cause(boot):
    script = """
        import perf_capture

        async def onBaseAppReady(isBootstrap):
            for options in ({"scenario": "smoth"}, {"device": "no-such-phone"}):
                try:
                    await perf_capture.record(**options)
                except perf_capture.CaptureError as error:
                    print("refused:", error)
    """
    host = boot({**CAPTURE_ON, **ASYNCIO_ON, "scripts/base/kbemain.py": script})
    wait(host, lambda: host.log_text().count("refused:") == 2)
    assert "Did you mean smooth?" in host.log_text() and "usbmuxd" in host.log_text()


def test_without_the_plugin_marks_do_nothing_and_record_says_why(boot):
    script = """
        import perf_capture

        def onBaseAppReady(isBootstrap):
            with perf_capture.scene("quiet"):
                perf_capture.mark("quiet")
            perf_capture.record()
    """
    host = boot({"scripts/base/kbemain.py": script})
    host.run_for(1)
    assert host.log_text().count("ERROR") == 1 and "the capture plugin is not enabled" in host.log_text()
