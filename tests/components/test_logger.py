import io
import re
import threading

import pytest
from services import script

from engine_host import HostError

FILES = {
    "scripts/logger/kbemain.py": """
        import KBEngine

        def onLoggerAppReady():
            global seen
            seen = []

        def onLogWrote(line):
            seen.append(line)
            print("heard in", KBEngine.component)
            if b"broken" in line:
                raise ValueError("in the callback")
            return False if b"noise" in line else "a password was here" if b"hunter2" in line else True

        def onLoggerAppShutDown():
            print("logger stops")
            KBEngine.addTimer(3, 0, lambda timer: seen.append(None))

        def onReadyForShutDown():
            return None in seen
    """,
    "scripts/interface/kbemain.py": """
        print("while importing hunter2")

        def say(text):
            print(text)

        def onInterfaceAppShutDown():
            print("noise at the stop")
    """,
}


def test_the_script_keeps_drops_and_replaces_lines(boot):
    host = boot(FILES)
    say, seen = script(host, "kbemain", "interfaces").say, script(host, "kbemain", "logger").seen
    for text in "kept 你", "noise", "hunter2", "broken":
        say(text)
    assert re.fullmatch(
        r"  S_INFO interfaces01 \d+ \d+  \[[-\d]{10} [:\d]{8} \d{3}\] - kept 你\n", seen[1].decode()
    )
    log = host.log_text()
    assert "[interfaces] kept 你" in log and "[interfaces] broken" in log and "in the callback" in log
    assert "noise" not in log and "hunter2" not in log
    assert (log.count("a password was here"), log.count("heard in logger"), len(seen)) == (2, 5, 5)


def test_a_threads_line_is_judged_on_the_hosts_thread(boot):
    host = boot(FILES)
    thread = threading.Thread(target=script(host, "kbemain", "interfaces").say, args=("hunter2",))
    thread.start()
    thread.join()
    assert host.log_text().count("a password was here") == 1
    host.run_for(0.1)
    assert host.log_text().count("a password was here") == 2


def test_the_stop_waits_for_the_script(boot):
    host = boot(FILES)
    seen = script(host, "kbemain", "logger").seen
    host.stop()
    assert seen[-1] is None and b"noise at the stop" in seen[-2]
    assert "[logger] logger stops" in host.log_text() and host.log_text().endswith("[host] stopped\n")


def test_a_failed_boot_loses_no_line(boot):
    log = io.StringIO()
    with pytest.raises(HostError):
        boot({**FILES, "scripts/interface/kbemain.py": "print('a clue')\n1 / 0"}, log_stream=log)
    assert "[interfaces] a clue" in log.getvalue()
