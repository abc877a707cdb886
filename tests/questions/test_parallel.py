"""The parallel map gives one result however it is run, and keeps what is finished."""

import os

import psutil
import pytest

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.questions.studies import parallel
from pchlogic.questions.studies.parallel import Workers, parallel_map
from tests.support.command import pch

CHT = ("cht", "--variables", 2, "--support", 3, "--samples", 200, "--seed", 5, "--json")
SEARCH = ("search", "separated X _||_ Y | Z", "--nodes", 3, "--json")


@pytest.fixture
def at_once(monkeypatch):
    """Start workers even for a short job."""
    monkeypatch.setattr(parallel, "_SECONDS_ALONE", -1)


def test_workers_do_the_tasks_and_are_gone_afterwards(at_once):
    values = parallel_map(lambda n: (n * n, os.getpid()), range(500), Workers(jobs=2))
    assert [square for square, _ in values] == [n * n for n in range(500)]
    pids = {pid for _, pid in values}
    assert os.getpid() not in pids and not any(map(psutil.pid_exists, pids))


def test_a_slow_batch_hands_back_its_rest(monkeypatch):
    monkeypatch.setattr(parallel, "_SECONDS_A_BATCH", -1)
    assert parallel._work(abs, [-1, -2, -3])[0] == [1]


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_what_is_finished(jobs, at_once):
    def progress(done, total):
        if done >= 10:
            raise KeyboardInterrupt

    with pytest.raises(budget.Interrupted) as stop:
        parallel_map(abs, range(10_000), Workers(jobs=jobs, progress=progress))
    finished = stop.value.finished
    assert 10 <= len(finished) < 10_000 and finished == sorted(set(finished))


def test_bad_input_in_a_worker_comes_back_as_it_is(at_once):
    def refuse(task):
        raise InputError("no")

    with pytest.raises(InputError, match=r"^no$"):
        parallel_map(refuse, range(3), Workers(jobs=2))


def test_the_same_result_on_any_number_of_cores(at_once):
    assert (
        pch(*CHT, "--jobs", 1).json == pch(*CHT, "--jobs", 2).json != pch(*CHT, "--seed", 6, "--jobs", 1).json
    )


def test_the_same_result_on_a_dask_cluster():
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **settings) as cluster:
        census, survey = (
            pch(*study, "--scheduler", cluster.scheduler_address).json for study in (CHT, SEARCH)
        )
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 2
    assert census == pch(*CHT, "--jobs", 1).json
    assert survey["holds"] == pch(*SEARCH, "--jobs", 1).json["holds"] != []


def test_an_address_that_is_none_is_bad_input():
    outcome = pch(*CHT, "--scheduler", "nonsense://")
    assert outcome.status == 2 and "cannot reach a Dask scheduler" in outcome.json["errors"][0]["cause"]
