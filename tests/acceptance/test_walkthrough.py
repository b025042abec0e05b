"""docs/walkthrough.md, run as a reader would type it."""

import os
import re
import subprocess
from pathlib import Path

from support.service import PROGRAM, environment

PAGE = Path(__file__).parents[2] / "docs/walkthrough.md"
# Commands, and the output shown under them, if any.
STEP = re.compile(r"```sh\n([^`]*)```(?:\n\n```text\n([^`]*)```)?")


def pattern_of(shown):
    """Matches output that has the shown lines, whole and in order. `...` stands for any text within a line."""
    lines = [re.escape(line).replace(re.escape("..."), ".*") for line in shown.splitlines()]
    return re.compile(r"(?s:.*)".join(f"^{line}$" for line in lines), re.MULTILINE)


def test_each_step_prints_what_the_page_shows(service, model_server, namespace, tmp_path):
    variables = environment(**service.settings, namespace=namespace)
    variables["PATH"] = os.pathsep.join([str(Path(PROGRAM).parent), variables["PATH"]])
    page = PAGE.read_text()
    steps = STEP.findall(page)
    assert len(steps) == page.count("```sh") > 0
    for commands, shown in steps:
        done = subprocess.run(
            ["sh", "-ec", commands], cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, f"{commands}\n{done.stdout}{done.stderr}"
        assert pattern_of(shown).search(done.stdout), f"{commands}\nprinted:\n{done.stdout}"
