import re
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).parents[2]


def test_the_library_example_runs(tmp_path, monkeypatch, model_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RIPPLEWIRE_LLM_URL", model_server.url)
    model_server.reply = lambda body: "Acme > CEO > birthplace"
    scope = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)[1], scope)
    assert scope["answer"].status == "answered"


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
