import pytest

from mrsched import InputError
from mrsched.results.lock import locked


def test_a_folder_has_one_writer_at_a_time(tmp_path):
    folder = tmp_path / "new" / "deep"
    with locked(folder, ".lock"), pytest.raises(InputError, match="another mrsched is writing"):
        locked(folder, ".lock").__enter__()
    with locked(folder, ".lock"):
        assert folder.is_dir()


def test_a_folder_that_cannot_be_made_is_bad_input(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match="file/out: nothing can be written here: Not a directory"):
        locked(tmp_path / "file" / "out", ".lock").__enter__()


def test_an_error_inside_the_block_is_not_blamed_on_the_folder(tmp_path):
    with pytest.raises(FileNotFoundError), locked(tmp_path, ".lock"):
        (tmp_path / "missing").read_text()
