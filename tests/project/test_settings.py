import pytest

from engine_host import HostError
from engine_host.project.settings import Settings


def settings(tmp_path, body, overrides=None):
    (tmp_path / "kbengine.xml").write_text(f"<root>\n{body}\n</root>")
    return Settings(tmp_path / "kbengine.xml", overrides)


def test_the_engines_defaults():
    plain = Settings()
    assert (plain.game_update_hertz, plain.asyncio_repeat_offset, plain.asyncio_use_idle_time) == (
        10,
        0,
        False,
    )
    assert (plain.archive_period, plain.entry_script("baseapp")) == (300, "kbemain")


@pytest.mark.parametrize(
    ("body", "hertz"),
    [
        ("<gameUpdateHertz>\t30 </gameUpdateHertz>", 30),
        ("<gameUpdateHertz>20.9</gameUpdateHertz>", 20),
        ("<gameUpdateHertz>5</gameUpdateHertz><gameUpdateHertz>6</gameUpdateHertz>", 5),
        ("<gameUpdateHertz/><unknown>junk</unknown>", 10),
    ],
)
def test_values_are_read_as_the_engine_reads_them(tmp_path, body, hertz):
    assert settings(tmp_path, body).game_update_hertz == hertz


@pytest.mark.parametrize(("text", "offset"), [("0", 0), ("-1", 0), ("0.001", 0.01), ("0.02", 0.02)])
def test_the_pump_offset_has_a_floor(text, offset):
    assert Settings(None, {"asyncioRepeatOffset": text}).asyncio_repeat_offset == offset


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("gameUpdateHertz", "0"),
        ("gameUpdateHertz", "fast"),
        ("asyncioRepeatOffset", "0,01"),
        ("asyncioRepeatOffset", "1e999"),
        ("asyncioUseIdleTime", "maybe"),
    ],
)
def test_a_bad_value_gets_file_and_line(tmp_path, key, text):
    with pytest.raises(HostError, match=rf"kbengine.xml:2: {key} must be .*{text}"):
        settings(tmp_path, f"<{key}>{text}</{key}>")


def test_overrides_win_and_are_checked(tmp_path):
    body = "<baseapp><archivePeriod>junk</archivePeriod></baseapp>"
    assert settings(tmp_path, body, {"baseapp.archivePeriod": "7"}).archive_period == 7
    with pytest.raises(HostError, match=r"^the setting baseapp/archivePeriod must be a number"):
        settings(tmp_path, body, {"baseapp/archivePeriod": "x"})
    with pytest.raises(HostError, match="nearest is gameUpdateHertz"):
        Settings(None, {"gameUpdateHerz": "5"})
