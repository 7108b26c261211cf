import pytest

from glassnet.core.errors import InputError
from glassnet.core.files import check_output, replacing, safe_name


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises((KeyboardInterrupt, InputError)), replacing(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_output_may_not_be_an_input(tmp_path):
    (tmp_path / "a.png").touch()
    with pytest.raises(InputError, match="is an input"):
        check_output(tmp_path / "." / "a.png", inputs=[tmp_path / "a.png"])


@pytest.mark.parametrize("name", ["..", "../../up", "/etc", "a\\b", "", "é" * 400])
def test_a_name_never_steers_a_path(tmp_path, name):
    folder = tmp_path / safe_name(name)
    folder.mkdir()
    assert folder.resolve().parent == tmp_path.resolve()
