import re
import shutil
import subprocess

import pytest
from docs import ROOT, example

from engine_host.plugins.http_control.routes import ROUTES


def test_the_manual_lists_every_route():
    text = (ROOT / "docs/http.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(GET|POST) (\S+)`", text, re.MULTILINE)) == {
        (r.method, r.path.replace(":.+", "")) for r in ROUTES
    }


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sh")), reason="needs sh and curl")
def test_the_curl_example_records_a_session(serve):
    host = serve()
    script = example("http.md", "api()").replace("8080", str(host.port))
    subprocess.run(["sh", "-ec", script], check=True, timeout=60)
    session = host.get("/api/sessions/latest").json
    assert (session["name"], session["state"]) == ("login", "stopped")
    assert host.get("/api/sessions/latest/marks").json["marks"][0]["label"] == "door opens"


def test_the_example_plugin_adds_a_route(serve):
    plugin = {"res/plugins/census.py": example("http.md", "# res/plugins/census.py")}
    assert serve(plugin, plugins=["census"]).get("/census").json["baseapp"] == 0


def test_the_example_events_are_taken_from_a_sender_whose_clock_is_wrong(serve):
    host = serve()
    path = host.record(frames=30)
    assert host.post(f"{path}/server-events", example("server-events.md", "{")).json == {"accepted": 3}
    [stall] = [each for each in host.get(f"{path}/timeline").json["stalls"] if each["server"] == "cellapp2"]
    assert 0 < stall["time"] < host.post(f"{path}/stop").json["duration"]
