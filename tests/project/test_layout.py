import pytest
from hosts import write_project

from engine_host import HostError
from engine_host.project.layout import Project


@pytest.mark.parametrize(
    ("files", "scripts"),
    [
        (["scripts/entities.xml"], "scripts"),
        (["scripts/interface/kbemain.py"], "scripts"),
        (["entities.xml", "scripts/start.sh"], ""),
        (["base/kbemain.py"], ""),
    ],
)
def test_the_layout_is_recognised(tmp_path, files, scripts):
    assert Project.open(write_project(tmp_path, dict.fromkeys(files, ""))).scripts == tmp_path / scripts


def test_script_paths_are_in_the_engines_order(tmp_path):
    project = Project.open(write_project(tmp_path, {"entities.xml": ""}))
    names = [path.relative_to(tmp_path).as_posix() for path in project.script_paths("cellapp")]
    assert " ".join(names) == ". common data user_type server_common cell cell/interfaces cell/components"
    assert tmp_path / "server_common" not in project.script_paths("bots")


def test_prop_picks_another_settings_file(tmp_path):
    write_project(tmp_path, {"res/server/kbengine_dev.xml": "<r><gameUpdateHertz>7</gameUpdateHertz></r>"})
    assert Project.open(tmp_path, prop="dev").settings.game_update_hertz == 7
    with pytest.raises(HostError, match=r"kbengine_live.xml: there is no such settings file"):
        Project.open(tmp_path, prop="live")


def test_what_is_no_project_is_refused(tmp_path):
    with pytest.raises(HostError, match="not a project"):
        Project.open(tmp_path)
    with pytest.raises(HostError, match="no such project folder"):
        Project.open(tmp_path / "absent")
