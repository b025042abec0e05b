"""For deploy/validate: a changed setting restarts Ripplewire's own pods, and neither vLLM nor a store."""

import sys
from pathlib import Path
from typing import Any

import yaml


def pods_in(manifests: str) -> dict[str, Any]:
    documents = yaml.safe_load_all(Path(manifests).read_text())
    return {one["metadata"]["name"]: one["spec"]["template"] for one in documents if "template" in one.get("spec", {})}


def main(before: str, after: str) -> None:
    old, new = pods_in(before), pods_in(after)
    restarted = {name for name in old if old[name] != new[name]}
    ours = {name for name, pod in old.items() if pod["spec"]["containers"][0]["name"] == "ripplewire"}
    if restarted != ours:
        sys.exit(f"A changed setting restarts {sorted(restarted)}, and should restart {sorted(ours)}")
    print("Kubernetes: a changed setting restarts only Ripplewire's own pods")


if __name__ == "__main__":
    main(*sys.argv[1:])
