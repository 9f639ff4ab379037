import csv
import io
import sys

import pandas as pd
import pytest

from mtltoolbox.data.files import ReadOptions, atomic_write, read_table, write_table

LABELS = ["=1+1", "+a", "-b", "@c", "-1", "007", 'é, "x"']
FRAME = pd.DataFrame({"=task": pd.Categorical(LABELS), "y": -1 / 3})


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_chunks_are_read_back_exactly(tmp_path, suffix):
    write_table((FRAME[:2], FRAME[2:]), tmp_path / f"out.{suffix}")
    table = read_table(tmp_path / f"out.{suffix}", ReadOptions(task="=task"))
    assert table.to_dict("list") == FRAME.to_dict("list")


def test_formulas_stay_text(capsys):
    write_table(FRAME)
    cells, numbers = zip(*csv.reader(io.StringIO(capsys.readouterr().out)), strict=True)
    assert cells == ("'=task", "'=1+1", "'+a", "'-b", "'@c", "-1", "007", 'é, "x"')
    assert float(numbers[1]) == -1 / 3


def test_a_terminal_gets_no_control_codes(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_table(pd.DataFrame({"task": ["\x1b[31mred"]}))
    assert "\ufffd[31mred" in capsys.readouterr().out


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def interrupted():
        yield FRAME
        raise KeyboardInterrupt

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(interrupted(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and permissions")
def test_links_and_permissions_survive(tmp_path):
    (path := tmp_path / "private").touch(mode=0o600)
    (link := tmp_path / "link").symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)


def test_bad_destinations(tmp_path):
    with pytest.raises(ValueError, match="must end in"):
        write_table(FRAME, tmp_path / "out.xlsx")
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        write_table(FRAME, tmp_path / "nowhere" / "out.csv")
