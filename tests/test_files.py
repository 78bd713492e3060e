import stat

import pytest

from causalfair.errors import DataError
from causalfair.files import protect_inputs, write_texts


def test_a_part_of_an_input_folder_is_an_input(tmp_path):
    (tmp_path / "parts").mkdir()
    (part := tmp_path / "parts/part-0.parquet").touch()
    for output in (part, tmp_path / "parts/out/audit.json"):
        with pytest.raises(DataError, match="inside the input"):
            protect_inputs([output], [tmp_path / "parts"])
    protect_inputs([tmp_path / "parts.parquet"], [tmp_path / "parts"])


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(DataError, match="is not a folder"):
        protect_inputs([tmp_path / "out/audit.json"], [])


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "people.csv").touch(mode=0o600)
    write_texts({path: "new"})
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)
