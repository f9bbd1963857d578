from docs import ROOT, example


def test_the_example_of_the_test_client(tmp_path):
    code = example("clients.md", "from engine_host import Host, VirtualClock")
    exec(code, {"project": ROOT / "tests" / "support" / "meadow", "data": tmp_path})
