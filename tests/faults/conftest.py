from contextlib import closing

import pytest

from faults.cluster import Cluster
from faults.form import FORM
from faults.load import Load
from faults.scenario import Scenario

GOAL_SECONDS = 30
_KINDS = ("ingest", "index", "answer", "extract", "watch")
_report = []


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture
def load(cluster, namespace):
    cluster.wait_until_healthy()
    with closing(Load(cluster, namespace)) as load:
        yield load
        cluster.mend()


@pytest.fixture
def scenario(cluster, load, request):
    scenario = Scenario(cluster, load)
    print(f"The workers' logs are in {cluster.folder}")
    yield scenario
    _report.append((request.node.name.removeprefix("test_"), len(load.events), len(load.questions), scenario.recovery))


def pytest_terminal_summary(terminalreporter):
    """Times depend on the machine, so they are reported and never asserted."""
    if not (FORM.is_long and _report):
        return
    terminalreporter.section(f"seconds from the end of each fault until caught up (* is past {GOAL_SECONDS})")
    terminalreporter.line("".join(f"{title:>10}" for title in (*_KINDS, "events", "questions")))
    for name, events, questions, recovery in _report:
        times = (f"{'*' * (recovery[k] > GOAL_SECONDS)}{recovery[k]:.1f}" if k in recovery else "-" for k in _KINDS)
        terminalreporter.line("".join(f"{cell:>10}" for cell in (*times, events, questions)) + f"  {name}")
