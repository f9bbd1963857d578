import pytest


@pytest.mark.engine(plugins={"crowd": {"limit": "1"}})
def test_a_crowd_is_reported(engine):
    engine.login("ann")
    engine.login("bob")
    engine.advance(1)
    assert "crowd: 2 players are online" in engine.log
