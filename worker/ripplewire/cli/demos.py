"""Commands for the worked examples that teach the engine how questions are asked."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ripplewire.cli.options import AsJson, Limit, Namespace, Url, connect
from ripplewire.cli.output import complain, counted, print_json, progress_bar, say
from ripplewire_producers.errors import InvalidInput, RipplewireError

if TYPE_CHECKING:
    from ripplewire.answering.demonstrations.demonstration import Demonstration
    from ripplewire_producers.client import Client

app = typer.Typer()
commands = typer.Typer(
    help="List, import and generate demonstrations.", epilog="Example: ripplewire demos list", no_args_is_help=True
)
app.add_typer(commands, name="demos")

LlmUrl = Annotated[str | None, typer.Option(help="The model server. Default: RIPPLEWIRE_LLM_URL, else in-process.")]
LlmModel = Annotated[str | None, typer.Option(help="The model's name. Default: RIPPLEWIRE_LLM_MODEL.")]

_MOST_FILE_BYTES = 500_000_000
_BATCH = 200


@commands.command("list", epilog="Example: ripplewire demos list --origin imported")
def list_demos(
    origin: Annotated[
        Literal["all", "builtin", "imported", "few-shot", "zero-shot"], typer.Option(help="Which to show.")
    ] = "all",
    limit: Limit = 20,
    offset: Annotated[int, typer.Option(min=0, help="How many to skip.")] = 0,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show the demonstrations that questions in a namespace can use."""
    page = connect(url).get("/v1/demos", namespace=namespace, origin=origin, limit=limit, offset=offset)
    if as_json:
        return print_json(page)
    for demo in page["demos"]:
        for fact in demo["new_facts"]:
            say(("New fact: ", "dim"), fact)
        say(("Question: ", "dim"), (demo["question"], "bold"))
        say(("Thought:  ", "dim"), demo["thought"])
        say(("Answer:   ", "dim"), demo["answer"], (f"  ({demo['origin']})", "dim"))
        say("")
    return say(f"{len(page['demos']):,} of {counted(page['total'], 'demonstration')}")


@commands.command("import", epilog="Example: ripplewire demos import MQuAKE-CF-3k.json")
def import_demos(
    file: Annotated[Path, typer.Argument(help="JSON or JSON Lines, in MQuAKE's format or ours.")],
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Add demonstrations from a file. Their facts do not enter the ledger. Importing twice is harmless."""
    from ripplewire.answering.demonstrations.demonstration import parse_demonstration, read_records

    try:
        records = read_records(read_file(file))
    except InvalidInput as error:
        raise RipplewireError(f"{file}: {error}") from None
    demos, refused = [], []
    for place, record in records:
        try:
            demos.append(parse_demonstration(record, place))
        except InvalidInput as error:
            refused.append(f"{file}: {error}")
    added = _send(connect(url), namespace, demos, "imported")
    if as_json:
        print_json({"added": added, "duplicates": len(demos) - added, "refused": refused})
    else:
        for reason in refused[:20]:
            complain(reason)
        say(f"Added {counted(added, 'demonstration')}; {len(demos) - added:,} already there; {len(refused):,} refused.")
    raise typer.Exit(1 if refused else 0)


@commands.command("generate", epilog="Example: ripplewire demos generate --count 20 --references 5")
def generate_demos(
    count: Annotated[int, typer.Option(min=1, max=1000, help="How many to keep.")] = 20,
    references: Annotated[int, typer.Option(min=0, max=5, help="Examples shown to the model; 0 is zero-shot.")] = 5,
    seed: Annotated[int, typer.Option(min=0, max=2**30, help="Change it to get other demonstrations.")] = 0,
    llm_url: LlmUrl = None,
    llm_model: LlmModel = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Have the model write demonstrations. Malformed and long-winded ones are dropped."""
    from ripplewire.answering.demonstrations.demonstration import parse_demonstration
    from ripplewire.answering.demonstrations.generation import generate
    from ripplewire.core import Core
    from ripplewire.settings import load_settings

    client = connect(url)
    pages = (client.get("/v1/demos", namespace=namespace, origin=origin)["demos"] for origin in ("imported", "builtin"))
    pool = [parse_demonstration(demo, "the server's reply") for demo in next(page for page in pages if page)]
    kept: list[Demonstration] = []
    dropped = 0
    with closing(Core(load_settings(llm_url=llm_url, llm_model=llm_model))) as core, progress_bar() as bar:
        task = bar.add_task("generating", total=count)
        for written in generate(core.model, pool, count, references, seed, timeout=1800):
            kept += [written] if written else []
            dropped += written is None
            bar.update(task, completed=len(kept))
    origin = "few-shot" if references else "zero-shot"
    added = _send(client, namespace, kept, origin)
    if as_json:
        print_json({"added": added, "duplicates": len(kept) - added, "dropped": dropped, "origin": origin})
    else:
        what = counted(added, f"{origin} demonstration")
        say(f"Added {what}; {len(kept) - added:,} already there; {dropped:,} dropped.")
    raise typer.Exit(0 if len(kept) == count else 1)


@commands.command("clear", epilog="Example: ripplewire demos clear --origin zero-shot")
def clear_demos(
    origin: Annotated[Literal["all", "imported", "few-shot", "zero-shot"], typer.Option(help="Which to remove.")],
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Remove imported or generated demonstrations. The built-in ones stay."""
    reply = connect(url).request("DELETE", "/v1/demos", params={"namespace": namespace, "origin": origin})
    return print_json(reply) if as_json else say(f"Removed {counted(reply['removed'], 'demonstration')}.")


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > _MOST_FILE_BYTES:
            raise RipplewireError(f"{path} is past the limit of {_MOST_FILE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise RipplewireError(f"cannot read {path}: {error.strerror}") from None


def _send(client: "Client", namespace: str, demos: Sequence["Demonstration"], origin: str) -> int:
    added = 0
    for first in range(0, len(demos), _BATCH):
        body = {"demos": [demo.model_dump() for demo in demos[first : first + _BATCH]], "origin": origin}
        added += client.request("POST", "/v1/demos", params={"namespace": namespace}, json=body)["added"]
    return added
