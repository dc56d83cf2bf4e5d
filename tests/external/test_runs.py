"""The store, time-outs and failures, with real processes."""

import errno
import os
import pickle
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from simulators.errors import InputError
from simulators.execution.pool import computing
from simulators.execution.store import Claim
from simulators.external.function import Function, Source


@pytest.fixture
def job(models, weather, between):
    simulator = Function(Source.read(models / "house.py"))
    periods = {"gas": between("2013-01-01", "2013-01-20")}
    return lambda **columns: (simulator, pd.DataFrame(columns), weather, periods)


def run(job):
    return job[0].simulate(*job[1:])


def start(job, file):
    file.write_bytes(pickle.dumps(job))
    code = "import pickle, sys; s, *a = pickle.load(open(sys.argv[1], 'rb')); print(s.simulate(*a).kwh['gas'].sum())"
    return subprocess.Popen([sys.executable, "-c", code, file], stdout=subprocess.PIPE)


def calls(log):
    return Counter(float(line.split()[0]) for line in log.read_text().splitlines()) if log.exists() else Counter()


def test_a_killed_study_repeats_no_finished_run(job, tmp_path, store, until, monkeypatch):
    log = tmp_path / "log"
    work = job(ua=np.arange(1.0, 11), log=str(log), pause=0.1)
    process = start(work, tmp_path / "job")
    until(lambda: len(list(store.glob("*.npz"))) >= 4)
    process.kill()
    process.communicate()
    finished = len(list(store.glob("*.npz")))
    resumed = run(work)
    assert finished < 10 and all(calls(log)[ua] == 1 for ua in range(1, finished + 1))
    assert calls(log).total() <= 11 and not list(store.glob("*.part"))
    monkeypatch.setenv("KOH_STORE", str(tmp_path / "fresh"))
    np.testing.assert_array_equal(resumed.kwh["gas"], run(job(ua=np.arange(1.0, 11))).kwh["gas"])


def test_two_processes_share_a_store_and_make_each_run_once(job, tmp_path):
    work = job(ua=np.arange(1.0, 9), log=str(tmp_path / "log"), pause=0.2)
    first, second = (process.communicate()[0] for process in [start(work, tmp_path / name) for name in "ab"])
    assert float(first) == float(second) > 0
    assert set(calls(tmp_path / "log").values()) == {1}


def test_damaged_entries_and_a_full_disk_cost_no_finished_run(job, tmp_path, store, monkeypatch):
    log, reserve = tmp_path / "log", Claim.reserve
    work = job(ua=np.arange(1.0, 7), log=str(log))

    def fills_up(claim, size):
        if calls(log).total() == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        reserve(claim, size)

    with computing(1):
        with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
            patch.setattr(Claim, "reserve", fills_up)
            run(work)
        whole = run(work)
        assert calls(log).total() == 6
        cut, empty, flipped, *_ = sorted(store.glob("*.npz"))
        cut.write_bytes(cut.read_bytes()[:-200])
        empty.write_bytes(b"")
        data = bytearray(flipped.read_bytes())
        data[len(data) // 2] ^= 1
        flipped.write_bytes(data)
        np.testing.assert_array_equal(run(work).kwh["gas"], whole.kwh["gas"])
    assert calls(log).total() == 9


def test_a_run_that_finds_its_disk_full_stops_the_study_rather_than_being_left_out(job, store):
    with pytest.raises(InputError, match=r"disk is full.*TMPDIR"):
        run(job(ua=[1.0, 2, -3, 4, 5, 6]))
    assert len(list(store.glob("*.npz"))) == 2


def test_a_time_out_leaves_no_process(job, tmp_path, running):
    work = job(ua=[1.0], hang=str(tmp_path / "pids"))
    work[0].timeout = 1.5
    with pytest.raises(InputError, match=r"time-out of 1\.5 s"):
        run(work)
    assert not any(map(running, map(int, (tmp_path / "pids").read_text().split())))


def test_a_killed_parent_leaves_no_process_and_no_scratch(job, tmp_path, until, running):
    pids = tmp_path / "pids"
    process = start(job(ua=[1.0], hang=str(pids)), tmp_path / "job")
    until(lambda: pids.exists() and pids.read_text())
    family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    scratch = Path(psutil.Process(int(pids.read_text().split()[0])).environ()["TMPDIR"])
    process.kill()
    process.communicate()
    assert len(family) == 3
    until(lambda: not any(map(running, family)) and not scratch.exists(), 20)


def test_a_few_failures_are_listed_and_many_stop_early(job, tmp_path):
    with computing(1):
        energy = run(job(ua=[-1.0, -2, *range(1, 9)]))
        assert np.isnan(energy.kwh["gas"][:2]).all() and np.isfinite(energy.kwh["gas"][2:]).all()
        assert "ua = -1: ValueError: no such house (house.py" in energy.failures[0] and "status 7" in energy.failures[1]
        with pytest.raises(InputError, match="3 of 10 simulator runs failed"):
            run(job(ua=[-1.0] * 10, base=range(10), log=str(tmp_path / "log")))
    assert calls(tmp_path / "log").total() == 3


def test_runs_on_a_cluster_match_local_ones_and_outlast_a_worker(job, cluster, tmp_path, until, running):
    from concurrent.futures import ThreadPoolExecutor

    log = tmp_path / "log"

    def kill_a_worker():
        until(lambda: calls(log).total() >= 3)
        os.kill(psutil.Process(int(log.read_text().split()[-1])).ppid(), signal.SIGKILL)

    with ThreadPoolExecutor(1) as thread, computing(scheduler=cluster.scheduler_address):
        killed = thread.submit(kill_a_worker)
        energy = run(job(ua=np.arange(1.0, 9), log=str(log), pause=0.3))
        killed.result()
    np.testing.assert_allclose(energy.kwh["gas"], run(job(ua=np.arange(1.0, 9))).kwh["gas"])
    assert not any(running(int(line.split()[1])) for line in log.read_text().splitlines())
    ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
    assert {c.laddr.ip for p in ours for c in p.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}


def test_a_missing_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install "\.\[dask\]"'), computing(scheduler="tcp://127.0.0.1:1"):
        pass


@pytest.mark.parametrize("cores", ["0", "all", "1.5"])
def test_a_number_of_cores_that_is_none_is_refused(monkeypatch, cores):
    monkeypatch.setenv("KOH_CORES", cores)
    with pytest.raises(InputError, match="KOH_CORES"), computing():
        pass
