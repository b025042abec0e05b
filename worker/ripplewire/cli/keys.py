"""Commands that manage API keys. They work on the database itself, so the first key needs no server."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ripplewire.cli.options import AsJson, DatabaseUrl, Home
from ripplewire.cli.output import note, print_json, print_table, say, short_time
from ripplewire_producers.errors import InvalidInput

if TYPE_CHECKING:
    from ripplewire.access.keys import ApiKey, Keys

app = typer.Typer()
keys = typer.Typer(
    help="Make, list and revoke API keys. Once one exists, every request needs one.",
    epilog="Example: ripplewire keys create ops --scope admin",
    no_args_is_help=True,
)
app.add_typer(keys, name="keys")


@keys.command(epilog="Example: ripplewire keys create newsdesk --scope write --namespace news")
def create(
    name: Annotated[str, typer.Argument(help="The ledger records it with each event that the key sends.")],
    scope: Annotated[Literal["read", "write", "admin"], typer.Option(help="Each includes those before it.")] = "read",
    namespace: Annotated[
        list[str] | None, typer.Option("--namespace", "-n", help="Limit it to this one; repeat for more. Default: all.")
    ] = None,
    from_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Use this variable's value as the key. Safe to repeat.")
    ] = None,
    home: Home = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it. Only its hash is stored, so it cannot be shown again."""
    from ripplewire.access.keys import new_secret

    if from_env is not None and not os.environ.get(from_env):
        raise InvalidInput("--from-env", f"the variable {from_env[:60]} is not set")
    secret = os.environ[from_env].strip() if from_env else new_secret()
    store = _open(home, database_url)
    is_first = not store.by_digest()
    key = store.create(name, secret, scope, namespace or ())
    if is_first:
        _wait_for_servers()
        note("From now on, every request needs a key: set RIPPLEWIRE_API_KEY.")
    if as_json:
        print_json(key._asdict() | ({} if from_env else {"key": secret}))
    elif from_env:
        say(f"The key {name} has the scope {scope} in {_covered(key)}.")
    else:
        note(f"The key {name} has the scope {scope} in {_covered(key)}. It is shown only this once:")
        print(secret)


@keys.command("list", epilog="Example: ripplewire keys list")
def list_(home: Home = None, database_url: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """List the keys, revoked ones too."""
    found = list(_open(home, database_url).by_digest().values())
    if as_json:
        return print_json({"keys": [key._asdict() for key in found]})
    if not found:
        return say("No keys: the server answers only this machine, and asks for none.")
    rows = ((k.name, k.scope, _covered(k), short_time(k.created_at), (short_time(k.revoked_at), "red")) for k in found)
    return print_table(("name", "scope", "namespaces", "created", "revoked"), rows)


@keys.command(epilog="Example: ripplewire keys revoke newsdesk")
def revoke(name: str, home: Home = None, database_url: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """Revoke a key, with its browser sessions and open streams."""
    store = _open(home, database_url)
    key = store.revoke(name)
    _wait_for_servers()
    if all(other.revoked_at for other in store.by_digest().values()):
        note("No key is left, so the server refuses everyone until `ripplewire keys create` makes another.")
    return print_json(key._asdict()) if as_json else say(f"Revoked {name}.")


def _open(home: Path | None, database_url: str | None) -> "Keys":
    from ripplewire.access.keys import Keys
    from ripplewire.settings import load_settings
    from ripplewire.storage.database import Database

    return Keys(Database.open(load_settings(home=home, database_url=database_url).ledger_url))


def _wait_for_servers() -> None:
    """So that the change is in force everywhere by the time the command returns."""
    from ripplewire.access.keyring import FRESH_SECONDS

    time.sleep(FRESH_SECONDS)


def _covered(key: "ApiKey") -> str:
    return ", ".join(key.namespaces) if key.namespaces else "every namespace"
