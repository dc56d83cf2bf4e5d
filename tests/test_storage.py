import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from calibration.cli import main
from calibration.cli.shell import command
from calibration.storage import check_target, quantiles, read_summary, staged, write_csv, write_netcdf, write_summary
from simulators.errors import InputError


def store(folder, version, *names):
    with staged(folder) as draft:
        write_summary(draft, "calibration", {"version": version})
        for name in names:
            (draft / name).write_text(name)


def test_a_new_result_replaces_the_old_and_keeps_the_users_files(tmp_path):
    folder = tmp_path / "result"
    store(folder, 1, "old.csv")
    (folder / "notes.txt").write_text("mine")
    store(folder, 2)
    assert read_summary(folder)["version"] == 2
    assert {path.name for path in tmp_path.rglob("*")} == {"result", "summary.json", "files.json", "notes.txt"}


def test_a_result_with_a_verification_or_a_pdf_is_kept_whole_and_the_user_is_told(tmp_path, caplog):
    store(folder := tmp_path / "result", 1, "draws.csv", "verification.csv")
    store(folder, 2, "draws.csv")
    (folder / "report.pdf").write_text("as sent")
    store(folder, 3, "draws.csv")
    store(folder, 4, "draws.csv")
    versions = {path.parent.name: read_summary(path.parent)["version"] for path in folder.rglob("summary.json")}
    assert versions == {"result": 4, "earlier-1": 1, "earlier-2": 2}
    assert (folder / "earlier-1/verification.csv").read_text() == "verification.csv"
    assert [path.relative_to(folder).as_posix() for path in folder.rglob("*.pdf")] == ["earlier-2/report.pdf"]
    assert [message.split()[-1] for message in caplog.messages] == [f"{folder / f'earlier-{n}'}." for n in (1, 2)]


def test_a_result_that_is_open_elsewhere_stays_and_the_new_one_is_stored_beside_it(tmp_path, monkeypatch):
    store(folder := tmp_path / "result", 1)
    rename = Path.rename

    def as_on_windows(path, target):
        if path == folder:
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    with pytest.raises(InputError, match=r"complete in .*result-2"):
        store(folder, 2)
    assert {path.name: read_summary(path)["version"] for path in tmp_path.iterdir()} == {"result": 1, "result-2": 2}


def test_a_result_that_a_kill_left_aside_comes_back_with_the_users_files(tmp_path):
    store(folder := tmp_path / "result", 1)
    (folder / "notes.txt").write_text("mine")
    folder.rename(tmp_path / ".result.0123abcd.earlier")
    store(folder, 2)
    assert (folder / "notes.txt").read_text() == "mine"
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("platform", "line"), [("linux", r"koh run 'C:\A & B\s.toml' x-1"), ("win32", r'koh run "C:\A & B\s.toml" x-1')]
)
def test_a_printed_command_suits_the_shell(platform, line, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert command("koh", "run", r"C:\A & B\s.toml", "x-1") == line


def test_a_users_file_gives_way_to_one_of_ours_and_is_kept(tmp_path):
    store(folder := tmp_path / "result", 1)
    (folder / "bills.csv").write_text("mine")
    (folder / "yours-bills.csv").write_text("also mine")
    for version in (2, 3):
        store(folder, version, "bills.csv")
        found = {path.name: path.read_text() for path in folder.glob("*.csv")}
        assert found == {"bills.csv": "bills.csv", "yours-bills.csv": "also mine", "yours-yours-bills.csv": "mine"}


@pytest.mark.parametrize("name", ["thesis.tex", "summary.json"])
def test_a_folder_that_is_no_result_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    with pytest.raises(InputError, match="not a result folder"):
        store(tmp_path, 1)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_while_writing_leaves_the_earlier_result_whole(tmp_path, stop):
    store(tmp_path / "result", 1, "draws.csv")
    script = (
        "import signal, sys; from calibration.storage import staged, write_summary\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with staged(sys.argv[1]) as draft:\n"
        f"    write_summary(draft, 'calibration', dict(version=2)); signal.raise_signal({int(stop)})"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "result"], capture_output=True).returncode == -stop
    assert read_summary(tmp_path / "result")["version"] == 1
    assert (tmp_path / "result/draws.csv").exists()


def test_only_an_old_draft_is_swept_away(tmp_path):
    old, young = (tmp_path / f".result.{digits}.partial" for digits in ("0123abcd", "4567abcd"))
    old.mkdir()
    young.mkdir()
    os.utime(old, (0, 0))
    store(tmp_path / "result", 1)
    assert (old.exists(), young.exists()) == (False, True)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "summary.json").write_text(json.dumps({"format": 99, "kind": "audit"}))
    with pytest.raises(InputError, match="Upgrade"):
        read_summary(tmp_path)


def test_summaries_are_strict_json(tmp_path):
    write_summary(tmp_path, "audit", {"values": [np.float32(2), np.inf, np.nan, np.bool_(True)]})
    assert read_summary(tmp_path)["values"] == [2, None, None, True]


def test_netcdf_reads_back_as_if_xarray_had_written_it(tmp_path):
    days = pd.date_range("2013-01-01", periods=3)
    posterior = xr.Dataset(
        {
            "θ": (("chain", "name"), [[1.5, np.nan], [np.inf, 0]], {"units": "W"}),
            "diverging": ("chain", [True, False]),
            "steps": (("chain", "unlabelled"), np.ones((2, 5), np.uint64)),
            "nothing": (("chain", "empty"), np.ones((2, 0))),
            "lag": ("day", days - days[0]),
            "scalar": 2.0,
        },
        {"chain": [0, 1], "name": ["wall", "断熱材"], "day": days, "label": ("name", np.array(["a", ""], object))},
        {"seed": 2**62, "r_hat": 1.002, "library": "ArviZ", "sample_dims": ["chain", "draw"]},
    )
    tree = xr.DataTree.from_dict({"posterior": posterior, "prior": xr.Dataset({"x": ("chain", [1.0])})})
    write_netcdf(tree, tmp_path / "ours.nc")
    tree.to_netcdf(tmp_path / "theirs.nc", engine="h5netcdf")
    ours, theirs = (xr.load_datatree(tmp_path / name, engine="h5netcdf") for name in ("ours.nc", "theirs.nc"))
    xr.testing.assert_identical(ours, theirs)
    assert ours["posterior"].dataset.dtypes == theirs["posterior"].dataset.dtypes
    assert list(ours["posterior"].data_vars) == list(posterior.data_vars)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=50))
def test_quantiles_are_numpys(values):
    np.testing.assert_allclose(quantiles(values), np.quantile(values, [0.05, 0.5, 0.95]), atol=1e-6)
    assert np.isnan(quantiles([*values, np.nan])).all()


def test_text_in_a_csv_is_no_formula_and_numbers_stay_numbers(tmp_path):
    write_csv(pd.DataFrame({"=name": ["=1+1", " @x", "wall"], "value": [-1.5, 0, 2]}), tmp_path / "table.csv")
    table = pd.read_csv(tmp_path / "table.csv")
    assert table.to_dict("list") == {"'=name": ["'=1+1", "' @x", "wall"], "value": [-1.5, 0, 2]}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_a_netcdf_file_is_an_error_that_names_the_result(tmp_path):
    with pytest.raises(OSError, match="No space left") as raised, staged(tmp_path / "result") as draft:
        (draft / "draws.nc").symlink_to("/dev/full")
        write_netcdf(xr.DataTree.from_dict({"posterior": xr.Dataset({"x": np.ones(9)})}), draft / "draws.nc")
    assert raised.value.filename == str(tmp_path / "result") and not any(tmp_path.iterdir())


def test_a_full_disk_leaves_no_half_written_file_in_the_way_of_a_second_try(tmp_path, monkeypatch, capsys):
    real = Path.open

    def fills_up(path, mode="r", **options):
        if path.name != "gas.csv" or mode != "xb":
            return real(path, mode, **options)
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", fills_up)
        assert main(["init", str(tmp_path)]) == 2
    assert f"{tmp_path} cannot be written (No space left on device)" in capsys.readouterr().err
    assert main(["init", str(tmp_path)]) == 0


def test_a_mount_point_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "is_mount", lambda path: path == tmp_path)
    with pytest.raises(InputError, match="mount point"):
        check_target(tmp_path)
    assert check_target(tmp_path, in_place=True) == tmp_path
