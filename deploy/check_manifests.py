"""For deploy/validate: the rendered manifests fit Kubernetes' schemas, and run what Compose runs.

The tests run Compose's commands and settings, so this carries their result over to Kubernetes.
"""

import base64
import json
import re
import sys
from pathlib import Path
from typing import Any

import kubernetes_validate
import yaml

KUBERNETES_VERSION = "1.34"
Document = dict[str, Any]


def environment_of(container: Document, values: dict[str, dict[str, str]]) -> dict[str, str]:
    """As the kubelet builds it: a value can name only the variables before it."""
    environment: dict[str, str] = {}
    for source in container.get("envFrom", ()):
        environment |= values[source["configMapRef"]["name"]]
    for variable in container.get("env", ()):
        if "value" in variable:
            environment[variable["name"]] = expand(variable["value"], environment)
            continue
        (reference,) = variable["valueFrom"].values()
        if not reference.get("optional"):
            environment[variable["name"]] = values[reference["name"]][reference["key"]]
    return environment


def expand(text: str, environment: dict[str, str]) -> str:
    return re.sub(r"\$\((\w+)\)", lambda name: environment.get(name[1], name[0]), text)


def differences(documents: list[Document], services: dict[str, Document]) -> list[str]:
    values = {one["metadata"]["name"]: one["data"] for one in documents if one["kind"] == "ConfigMap"}
    for secret in (one for one in documents if one["kind"] == "Secret"):
        values[secret["metadata"]["name"]] = {key: base64.b64decode(v).decode() for key, v in secret["data"].items()}
    pods = {one["metadata"]["name"]: one["spec"]["template"] for one in documents if "template" in one.get("spec", {})}
    found = [f"{name} is in only one of them" for name in pods.keys() ^ services.keys()]
    for name in pods.keys() & services.keys():
        (container,), service = pods[name]["spec"]["containers"], services[name]
        environment = environment_of(container, values)
        command = [expand(word, environment) for word in container.get("command", []) + container.get("args", [])]
        if command != (service.get("entrypoint") or []) + (service.get("command") or []):
            found.append(f"{name} has another command")
        if not container["image"].endswith(service["image"]):
            found.append(f"{name} has another image")
        # Only Docker hands proxy settings to containers.
        settings = [(key, value) for key, value in service["environment"].items() if key.upper() != "NO_PROXY"]
        found += [f"{name} has another {key}" for key, value in settings if environment.get(key, "") != value]
    return found


def main(manifests: str, compose: str) -> None:
    documents = list(yaml.safe_load_all(Path(manifests).read_text()))
    built_in = [one for one in documents if not one["apiVersion"].startswith("keda.sh/")]
    for document in built_in:
        kubernetes_validate.validate(document, KUBERNETES_VERSION, strict=True)
    if found := differences(documents, json.loads(Path(compose).read_text())["services"]):
        sys.exit("Kubernetes and Compose differ: " + "; ".join(sorted(found)))
    print(f"Kubernetes: {len(built_in)} of {len(documents)} objects have a schema and fit it; same as Compose")


if __name__ == "__main__":
    main(*sys.argv[1:])
