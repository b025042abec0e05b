"""Starting, stopping and failing."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from typer.main import get_command

from ripplewire.cli.main import app
from support.servers import free_port
from support.service import PROGRAM, RunningService, run
from support.waiting import eventually


def processes():
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    return {int(pid): int(parent) for pid, parent, state in map(str.split, table.splitlines()) if "Z" not in state}


def children(service):
    return {pid for pid, parent in processes().items() if parent == service.process.pid}


def one_line(done):
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def test_no_process_and_no_accepted_event_is_left_behind_by_ctrl_c_or_kill_9(tmp_path):
    nowhere = f"http://127.0.0.1:{free_port()}/v1"
    with RunningService(tmp_path / ("a long folder name " * 5), llm_url=nowhere) as service:
        for round_number, how in enumerate((signal.SIGKILL, signal.SIGINT), 1):
            parts = children(service)
            assert len(parts) == 4
            service.client.publish(
                {"subject": f"Firm {n}", "relation": "size", "object": how.name} for n in range(3_000)
            )
            assert service.stop(how) == (0 if how == signal.SIGINT else -how)
            eventually(lambda parts=parts: not parts & processes().keys())
            assert "Traceback" not in service.log.read_text()
            service.start()
            eventually(lambda: service.client.get("/v1/status")["backlog"] == 0)
            assert service.client.get("/v1/status")["events"] == 3_000 * round_number

        unreachable = one_line(service.run("ask", "What is the size of Firm 1?", "--strategy", "ike", status=1))
        assert f"cannot reach the model server at {nowhere}" in unreachable

        for pid in children(service):
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: service.log.read_text().count("restarting") == 4)
        assert service.client.publish({"subject": "a", "relation": "b", "object": "c"}, wait=True)[0].position == 6_001


def test_a_second_up_on_the_same_folder_says_where_the_first_is(service):
    assert service.url in one_line(run("up", "--port", free_port(), home=service.home, status=1))


def test_a_taken_port_gets_one_clear_line(service, tmp_path):
    assert f"port {service.port} is taken" in one_line(run("up", "--port", service.port, home=tmp_path, status=1))


def test_an_unreachable_server_gets_one_clear_line():
    url = f"http://127.0.0.1:{free_port()}"
    assert f"no Ripplewire server answers at {url}" in one_line(run("facts", "Acme", url=url, status=1))


def test_a_bad_setting_is_named(tmp_path):
    assert "RIPPLEWIRE_TIMEZONE" in one_line(run("up", home=tmp_path, timezone="Mars/Olympus", status=2))


def test_every_command_has_help_with_an_example():
    def leaves(command):
        return [leaf for child in getattr(command, "commands", {}).values() for leaf in leaves(child)] or [command]

    assert [c.name for c in leaves(get_command(app)) if not (c.help and "ripplewire " in (c.epilog or ""))] == []


def test_the_vllm_launcher_keeps_the_port_private_and_passes_flags_on():
    command = run("vllm", "--dry-run", "--model", "org/model", "--tensor-parallel-size", "2").stdout
    assert command.startswith("vllm serve org/model --host 127.0.0.1 ")
    assert command.endswith("--enable-prefix-caching --tensor-parallel-size 2\n")


@pytest.mark.model
@pytest.mark.parametrize("has_redis", [True, False])
def test_the_demo_gives_a_new_answer_after_each_edit_with_a_real_model(has_redis, monkeypatch):
    if not has_redis:
        if Path(PROGRAM).parents[1].joinpath("redis").exists():
            pytest.skip("redis-server is inside the virtual environment, so it cannot be hidden")
        monkeypatch.setenv("PATH", str(Path(PROGRAM).parent))
    story = run("demo", llm_model="HuggingFaceTB/SmolLM2-360M-Instruct").stdout

    capitals = [line.strip() for line in story.splitlines() if line.strip() in ("Oslo", "Tokyo", "Lisbon")]
    assert capitals == ["Oslo", "Tokyo", "Lisbon", "Tokyo"]
    assert story.count("and approved: ") == story.count("approved: set Harbour Cup > host country > Portugal") == 1
    assert story.count("[ledger: wire/") == story.count("[the model's memory]") == 4
    assert ("without the queue" in story) != has_redis
