import json
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calibration
from calibration.audit.portfolio import DRAWS, EVERYTHING, Entry, Portfolio
from calibration.cli import main
from calibration.jobs.portfolio import _named
from calibration.report.portfolio import document

NAMES = ["../x", "=1+1 <b>"]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    for number, name in enumerate(NAMES):
        file = calibration.init_study(folder / str(number))
        lines = file.read_text().splitlines()
        lines[next(n for n, line in enumerate(lines) if line.startswith("name"))] = f'name = "{name}"'
        file.write_text("\n".join([*lines, "[calibration]", 'method = "two-stage"']))
    return folder


def numbers(folder):
    summary = json.loads((folder / "summary.json").read_text())
    return summary["parameters"], summary["measures"]


def test_a_portfolio_on_a_cluster_that_loses_a_worker_matches_koh_run_and_resumes(
    studies, cluster, tmp_path, until, caplog
):
    alone, out = tmp_path / "alone", tmp_path / "place" / "out"
    calibration.run_study(studies / "1", alone, seed=3)
    inputs = shutil.copytree(studies, tmp_path / "inputs")
    (inputs / "bad.toml").write_text("name = ")
    command = [
        "portfolio",
        str(inputs / "bad.toml"),
        *(str(inputs / name) for name in "010"),
        "--out",
        str(out),
        "--seed",
        "3",
    ]

    def kill_a_busy_worker():
        def busy():
            return [p for nanny in cluster.workers.values() if (p := psutil.Process(nanny.pid)).children()]

        until(busy)
        busy()[0].kill()

    with ThreadPoolExecutor(1) as thread:
        killed = thread.submit(kill_a_busy_worker)
        assert main([*command, "--scheduler", cluster.scheduler_address]) == 2
        killed.result()
    portfolio = calibration.load(out)
    assert list(portfolio.buildings["status"]) == ["failed", "done", "done"]
    assert [path.name for path in out.parent.iterdir()] == ["out"]
    folders = [out / name for name in portfolio.buildings["folder"][1:]]
    assert all(numbers(folder) == numbers(alone) for folder in folders)
    assert "'=1+1 <b>" in set(pd.read_csv(out / "ranking.csv")["building"])
    assert "=1+1 &lt;b&gt;" in (out / "report.html").read_text()
    assert portfolio.ranking["payback_years_q50"].is_monotonic_increasing

    ranking = (out / "ranking.csv").read_bytes()
    (folders[0] / "posterior.nc").unlink()
    with caplog.at_level(logging.INFO):
        caplog.clear()
        assert main([command[0], *command[2:]]) == 0
    assert caplog.text.count("already done") == 1 and (folders[0] / "posterior.nc").exists()
    assert (out / "ranking.csv").read_bytes() == ranking
    assert main(["report", str(out), "--pdf"]) == 0


def test_a_folder_that_is_not_a_portfolio_is_left_alone_and_all_may_fail(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(calibration.InputError, match="left as it is"):
        calibration.run_portfolio(["missing.toml"], tmp_path)
    portfolio = calibration.run_portfolio(["missing.toml"], tmp_path / "out")
    assert list(portfolio.failures) == ["missing"] and portfolio.ranking.empty
    assert "1 of 1 building has no result" in calibration.write_report(tmp_path / "out").read_text()


def test_a_bill_file_is_named_on_the_terminal_but_not_in_the_result(tmp_path, capsys):
    study = calibration.init_study(tmp_path / "in")
    study.write_text(study.read_text().replace("gas.csv", "account 4417.csv"))
    (tmp_path / "in/account 4417.csv").write_text("nothing,useful\n1,2\n")
    assert main(["portfolio", str(study), "--out", str(tmp_path / "out")]) == 2
    assert "account 4417.csv" in capsys.readouterr().err
    stored = "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert "bills.gas.file" in stored and "account 4417" not in stored and str(tmp_path) not in stored


def entry(name, shared, own, currency="$", trusted=True):
    """Every building has the same draws in the same order, as one seed may give them."""
    rng = np.random.default_rng(0)
    kwh = 1000 + shared * np.sort(rng.normal(size=DRAWS)) + own * rng.normal(size=DRAWS)
    draws = {"savings_kwh": kwh, "savings_money": kwh / 10}
    found = {"trusted": trusted, "warnings": [], "currency": currency, "use_kwh": 1e4, "package": draws}
    return Entry(name, name, found | {"draws": {"Seal": draws}, "figures": {"Seal": {"savings_kwh_q50": 1000}}})


@pytest.mark.parametrize(("shared", "own", "sd"), [(70, 0, 70 * 16), (0, 100, 100 * 4)])
def test_model_error_adds_up_in_a_total_and_the_rest_averages_out(shared, own, sd):
    total = Portfolio.of([entry(str(n), shared, own) for n in range(16)], 0).totals.set_index("measure").loc["Seal"]
    assert (total["savings_kwh_q95"] - total["savings_kwh_q05"]) / 3.29 == pytest.approx(sd, rel=0.3)


def test_totals_leave_out_untrusted_fits_and_mixed_money(tmp_path):
    portfolio = Portfolio.of([entry("a", 0, 0, trusted=False), entry("b", 0, 0), entry("c", 0, 0, "€")], 0)
    total = portfolio.totals.set_index("measure").loc[EVERYTHING]
    assert total["savings_kwh_q50"] == 2000 and np.isnan(total["savings_money_q50"])
    assert list(portfolio.ranking["building"]) == ["b", "c"] and not portfolio.trusted
    portfolio.save(tmp_path / "saved")
    pd.testing.assert_frame_equal(Portfolio.load(tmp_path / "saved").ranking, portfolio.ranking)


def test_the_report_names_what_is_left_out_and_shows_no_empty_column():
    blocks = document(
        Portfolio.of([entry("a", 0, 0, trusted=False), entry("b", 0, 0), Entry("c", problem="bad")], 0)
    ).blocks
    untrusted, failed, lead = blocks[:3]
    assert (
        (untrusted.verdict, failed.verdict) == ("warn", "warn") and ": a." in untrusted.text and ": c." in failed.text
    )
    assert lead.text.endswith("about 10% of the energy of 1 building.")
    assert not any("Cost" in getattr(block, "columns", ()) for block in blocks)


@given(st.lists(st.text("aA./\\ :\0é", min_size=1, max_size=5) | st.sampled_from(["nul", "é" * 200]), max_size=8))
def test_any_names_get_folders_of_their_own_inside_ours(names):
    taken = set()
    folders = [_named(name, taken).folder for name in names]
    assert len({folder.lower() for folder in folders}) == len(names)
    for folder in folders:
        assert Path("/out", folder).resolve().parent == Path("/out") and len(folder.encode()) < 200 and folder != "nul"
