import json


def test_it_records_reacts_and_stops_cleanly_on_ctrl_c(cli, tmp_path):
    host = cli("run", "--data", tmp_path)
    assert "http://127.0.0.1:" in host.wait_for("host is up")
    host.wait_for("alerts [simulated]: samples are arriving")
    assert "[simulated]" in host.wait_for("tick lateness")
    host.signal()
    assert host.finish() == 0 and "ERROR" not in host.output

    listing = cli("sessions", "--json", "--data", tmp_path)
    assert listing.finish() == 0
    [session] = json.loads(listing.output)
    assert (session["state"], session["simulated"], session["scenes"][0]["name"]) == (
        "stopped",
        True,
        "lobby",
    )
    assert session["summary"]["frames"] > 0
    assert session["diagnostics"]["overallCloseoutStatus"] == "clean"
