def test_the_opening_is_recorded(engine, monkeypatch):
    monkeypatch.setenv("RECORD_SECONDS", "1")
    engine.restart()
    engine.advance_until(lambda: "recorded" in engine.log)
    assert "[simulated] recorded" in engine.log
