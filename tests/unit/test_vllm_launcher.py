"""Which machines `ripplewire vllm` accepts, with scripts in place of the GPU's tools."""

import pytest

from ripplewire.models.launcher import find_vllm
from ripplewire_producers.errors import RipplewireError


def install(folder, name, says=""):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\necho '{says}'\n")
    (folder / name).chmod(0o755)


@pytest.fixture(autouse=True)
def _machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    install(tmp_path / "vllm/bin", "vllm")


@pytest.mark.parametrize(
    ("tool", "says", "refusal"),
    [
        ("true", "", "no NVIDIA GPU"),
        ("rocm-smi", "", "AMD"),
        ("nvidia-smi", "570.124.06", "580 or later, not 570"),
        ("nvidia-smi", "No devices were found", "no working GPU"),
    ],
)
def test_a_machine_that_cannot_run_the_cuda_13_build_is_refused(tmp_path, tool, says, refusal):
    install(tmp_path, tool, says)
    with pytest.raises(RipplewireError, match=refusal):
        find_vllm()


def test_vllm_is_run_from_its_own_environment(tmp_path):
    install(tmp_path, "nvidia-smi", "580.65.06\n580.65.06")
    assert find_vllm() == tmp_path / "vllm/bin/vllm"
