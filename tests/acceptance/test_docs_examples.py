import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name

import typer

from ripplewire.cli.main import app
from ripplewire.core import Core
from ripplewire.settings import Settings
from ripplewire.web.app import create_app
from ripplewire_producers import Client
from support.waiting import eventually

ROOT = Path(__file__).parents[2]


def test_the_library_example_runs(tmp_path, monkeypatch, model_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RIPPLEWIRE_LLM_URL", model_server.url)
    model_server.reply = lambda body: "Acme > CEO > birthplace"
    scope = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)[1], scope)
    assert scope["answer"].status == "answered"


def test_the_async_example_runs(service, namespace):
    page, example = (ROOT / "docs/library.md").read_text(), {}
    exec(re.search(r"## The async client.*?```python\n(.*?)```", page, re.DOTALL)[1], example)
    ceo = {"subject": "Acme", "relation": "CEO", "namespace": namespace}
    service.client.publish(ceo | {"object": "Ann"}, wait=True)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(asyncio.run, asyncio.wait_for(example["next_ceo"](service.url, namespace), 120))
        eventually(lambda: [watch for watch in service.client.watches(namespace=namespace) if watch.answer], 120)
        service.client.publish(ceo | {"object": "Bob"})
        assert waiting.result() == "Bob"


def quoted_in(page):
    return set(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / page).read_text()))


def test_the_pages_list_every_route_command_and_verb(tmp_path):
    with closing(Core(Settings(home=tmp_path))) as core:
        paths = create_app(core).openapi()["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} - quoted_in("api.md") == set()
    commands = typer.main.get_command(app).commands
    below = {name for command in commands.values() for name in getattr(command, "commands", ())}
    assert {*commands, *below} - quoted_in("cli.md") == set()
    verbs = {name for name in dir(Client) if not name.startswith("_")} - {"close"}
    assert verbs - {text.partition("(")[0] for text in quoted_in("library.md")} == set()


def settings_in_the_source():
    """The fields of every settings class, and the variables that are read by name."""
    names = set()
    for folder in (ROOT / "worker", ROOT / "producers"):
        for path in folder.rglob("*.py"):
            source = path.read_text()
            names.update(re.findall(r'"RIPPLEWIRE_([A-Z_]+)"', source))
            for class_name in re.findall(r"class (\w+)\(BaseSettings\)", source):
                module = ".".join(path.relative_to(folder).with_suffix("").parts)
                settings = resolve_name(f"{module}:{class_name}")
                prefix = settings.model_config["env_prefix"].removeprefix("RIPPLEWIRE_")
                names.update(prefix + field.upper() for field in settings.model_fields)
    return names - {"SUPERVISOR_PID"}  # `up` sets it for its own children.


def test_the_settings_page_lists_every_setting_and_no_other():
    first_cells = re.findall(r"^\|([^|]*)\|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`([A-Z_]+)`", " ".join(first_cells))) == settings_in_the_source()


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
