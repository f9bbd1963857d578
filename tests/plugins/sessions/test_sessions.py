import pytest

from engine_host import HostError
from engine_host.plugins.sessions.errors import LimitReached, WrongState
from engine_host.plugins.sessions.session import Session

FILES = {
    "res/plugins.xml": """
        <root><plugin name="sessions"><maxSessions>2</maxSessions></plugin><plugin>watcher</plugin></root>
    """,
    "res/plugins/watcher.py": """
        from engine_host import hookimpl

        @hookimpl
        async def session_state_changed(session, previous, state):
            print(f"move {previous}>{state}")
    """,
}


def open_session(host, kind=Session):
    return host.service.call(host.plugins.get("sessions").open, lambda: kind(host))


def moves(host):
    return [line.partition("move ")[2] for line in host.log_text().splitlines() if "move " in line]


def test_a_session_is_an_entity_whose_timers_end_with_it(boot):
    host = boot(FILES)
    session, calls = open_session(host), []
    assert host.service.entities[session.id] is session
    session.after(1, lambda: calls.append("each"), repeat=True)
    session.after(2.5, session.stop)
    host.run_for(10)
    assert (calls, session.state) == (["each", "each"], "stopped")
    assert session.isDestroyed and not host.service.entities
    assert moves(host) == ["None>starting", "starting>stopping", "stopping>stopped"]


def test_a_late_answer_changes_nothing(boot):
    host = boot(FILES)
    session = open_session(host)
    host.service.call(session.stop)
    assert not session.move_to("running")
    host.run_for(1)
    session.stop("too late")
    assert not session.move_to("reconnecting")
    assert (session.state, session.error) == ("stopped", None)


def test_the_limit_counts_only_sessions_that_have_not_ended(boot):
    host = boot(FILES)
    first, _ = open_session(host), open_session(host)
    with pytest.raises(LimitReached, match="maxSessions"):
        open_session(host)
    host.service.call(first.stop, "unplugged")
    host.run_for(1)
    assert (first.state, first.error) == ("failed", "unplugged")
    open_session(host)


def test_a_session_whose_work_raises_fails(boot):
    class Broken(Session):
        async def run(self):
            raise KeyError("lost")

    host = boot(FILES)
    session = open_session(host, Broken)
    host.run_for(1)
    assert session.state == "failed" and "lost" in session.error


def test_shutdown_closes_sessions_and_refuses_new_ones(boot):
    host = boot(FILES)
    session = open_session(host)
    host.stop()
    assert session.state == "stopped" and moves(host)[-1] == "stopping>stopped"
    with pytest.raises(WrongState, match="shutting down"):
        host.plugins.get("sessions").open(lambda: Session(host))


def test_a_bad_limit_names_its_line(boot):
    with pytest.raises(HostError, match=r"plugins\.xml:1: .*maxSessions"):
        boot(
            {"res/plugins.xml": '<root><plugin name="sessions"><maxSessions>0</maxSessions></plugin></root>'}
        )
