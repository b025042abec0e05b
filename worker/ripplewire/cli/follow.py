"""Commands that follow a feed or Wikidata."""

import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import Annotated

import typer

from ripplewire.cli.options import Home, Namespace, Url, connect
from ripplewire.cli.output import counted, note, say
from ripplewire_producers.home import default_home

app = typer.Typer()
follow = typer.Typer(
    help="Keep publishing what a feed or Wikidata reports.",
    epilog="Example: ripplewire follow feed https://example.org/news.rss",
    no_args_is_help=True,
)
app.add_typer(follow, name="follow")

Once = Annotated[bool, typer.Option("--once", help="Fetch once and stop.")]


@follow.command(epilog="Example: ripplewire follow feed https://example.org/news.rss --every 600")
def feed(
    feed_url: Annotated[str, typer.Argument(metavar="URL", help="An RSS or Atom feed.")],
    every: Annotated[float, typer.Option(min=1, max=604_800, metavar="SECONDS", help="Time between polls.")] = 300,
    source: Annotated[str | None, typer.Option(help="Who reports its items. Default: the feed's host.")] = None,
    once: Once = False,
    namespace: Namespace = "default",
    url: Url = None,
    home: Home = None,
) -> None:
    """Send each new or changed item of a feed to text extraction, once. See `ripplewire review` for the results."""
    from ripplewire_producers.sources.feeds.follower import FeedFollower
    from ripplewire_producers.sources.following.checkpoints import open_checkpoint
    from ripplewire_producers.sources.following.fetching import Source

    with (
        closing(Source(feed_url, "URL")) as remote,
        open_checkpoint(home or default_home(), "feed", feed_url, namespace, source) as checkpoint,
    ):
        follower = FeedFollower(remote, connect(url), checkpoint, namespace, source, _tell)
        if once:
            say(f"Sent {counted(follower.poll(), 'new or changed item')}.")
        else:
            with _until_interrupted(f"Following {remote.name}") as stop:
                follower.follow(stop, every)


@follow.command(epilog="Example: ripplewire follow wikidata Q8646 Q183 -p P6 -p P35 --contact desk@example.org")
def wikidata(
    entities: Annotated[list[str], typer.Argument(metavar="ENTITY...", help="Ids such as Q183.")],
    properties: Annotated[
        list[str], typer.Option("--property", "-p", metavar="ID[=RELATION]", help="Such as P6, or P169=CEO.")
    ],
    contact: Annotated[
        str, typer.Option(envvar="RIPPLEWIRE_WIKIDATA_CONTACT", help="Your email or URL, which Wikimedia requires.")
    ],
    language: Annotated[str, typer.Option(help="The language of labels and aliases.")] = "en",
    api_url: Annotated[str | None, typer.Option(help="Default: Wikidata's api.php.")] = None,
    stream_url: Annotated[str | None, typer.Option(help="Default: Wikimedia's recentchange stream.")] = None,
    once: Once = False,
    namespace: Namespace = "default",
    url: Url = None,
    home: Home = None,
) -> None:
    """Load these properties of these entities, then publish each change to them as it is made."""
    from ripplewire_producers.sources.following.checkpoints import open_checkpoint
    from ripplewire_producers.sources.following.fetching import Source
    from ripplewire_producers.sources.wikidata.api import API_URL, is_a_contact
    from ripplewire_producers.sources.wikidata.follower import WikidataFollower
    from ripplewire_producers.sources.wikidata.mirror import Mirror, Selection
    from ripplewire_producers.sources.wikidata.notices import STREAM_URL

    selection = Selection.parse(entities, properties, language, namespace)
    if not is_a_contact(contact):
        _tell("warning: --contact is no email address or full URL, so Wikimedia will allow far fewer requests")
    identity = (sorted(selection.entities), sorted(selection.properties), namespace)
    with (
        closing(Source(api_url or API_URL, "--api-url", contact)) as api,
        closing(Source(stream_url or STREAM_URL, "--stream-url", contact)) as stream,
        open_checkpoint(home or default_home(), "wikidata", *identity) as checkpoint,
    ):
        follower = WikidataFollower(Mirror(selection, api, connect(url), checkpoint, _tell), stream, checkpoint, _tell)
        if once:
            say(f"Published {counted(follower.load(), 'new event')}.")
        else:
            with _until_interrupted("Following Wikidata") as stop:
                follower.follow(stop)


def _tell(message: str) -> None:
    note(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}Z {message}")


@contextmanager
def _until_interrupted(doing: str) -> Iterator[threading.Event]:
    """A follower may be stopped at any point, so a signal need not wait for a quiet one."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _tell(f"{doing}. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        yield threading.Event()
