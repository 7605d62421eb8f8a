import pytest

from tests.compatibility import freeze, frozen, models


def test_a_frozen_file_is_never_written_again(tmp_path, monkeypatch):
    monkeypatch.setattr(frozen, "ARTIFACTS", tmp_path / "frozen")
    frozen.ARTIFACTS.mkdir()
    (frozen.ARTIFACTS / "photo.json").write_text("as it was")
    with pytest.raises(SystemExit, match=r"photo\.json is frozen"):
        freeze.freeze("photo", tmp_path)
    assert [path.read_text() for path in frozen.ARTIFACTS.iterdir()] == ["as it was"]


def test_no_case_lacks_its_artifact():
    assert set(models.CASES) - {path.stem for path in frozen.ARTIFACTS.glob("*.qm")} == set()
