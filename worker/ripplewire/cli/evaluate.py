"""The command that runs a benchmark."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ripplewire.cli.ask import Options, parse_options
from ripplewire.cli.demos import LlmModel, LlmUrl, read_file
from ripplewire.cli.options import AsJson
from ripplewire.cli.output import note, print_json, print_table, progress_bar
from ripplewire_producers.errors import InvalidInput, RipplewireError

if TYPE_CHECKING:
    from ripplewire.measuring.evaluation.marking import SetSummary
    from ripplewire.measuring.evaluation.protocol import Setup
    from ripplewire.measuring.evaluation.question_sets import SetSetup
    from ripplewire.measuring.evaluation.run import Equipment
    from ripplewire.measuring.evaluation.scoring import Summary

app = typer.Typer()

_SECONDS_BETWEEN_LINES = 15
_HEADINGS = ("measure", "result (95% interval)")


@app.command("eval", epilog="Example: ripplewire eval MQuAKE-CF-3k.json --cases 50 --llm-url http://127.0.0.1:8000/v1")
def evaluate_command(
    file: Annotated[
        Path,
        typer.Argument(
            help="Cases of MQuAKE, RippleEdits, KnowEdit or MedCF; or a question set, NAME.questions.jsonl, "
            "with its ledger beside it as NAME.events.jsonl."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. Default: one under ./eval-runs, named for its settings.")
    ] = None,
    cases: Annotated[int, typer.Option(min=1, help="How many cases of the split to ask.")] = 200,
    split: Annotated[
        Literal["held-out", "development", "all"],
        typer.Option(help="Held-out is a fixed 200 cases, or every third question of a set. Tune on development."),
    ] = "held-out",
    seed: Annotated[int, typer.Option(min=0, max=2**30, help="Chooses the sample, wordings and demonstrations.")] = 0,
    every_wording: Annotated[
        bool, typer.Option("--every-wording", help="Ask all of a case's questions, for any-of-three.")
    ] = False,
    kind: Annotated[
        str | None,
        typer.Option(
            help="MedCF: rephrased, edited, locality. KnowEdit: reasoning, edited, aliasing, locality. "
            "A question set: one of its kinds."
        ),
    ] = None,
    memory: Annotated[bool, typer.Option("--memory", help="Ask a question set without `strict`.")] = False,
    edits: Annotated[int | None, typer.Option(min=1, help="How many cases' edits share a store. Default: all.")] = None,
    background: Annotated[bool, typer.Option("--background", help="Store the chains' unedited hops too.")] = False,
    twice: Annotated[bool, typer.Option("--twice", help="Edit every fact to a wrong value first.")] = False,
    handed: Annotated[bool, typer.Option("--handed", help="Put each case's own edits in the prompt.")] = False,
    demos: Annotated[
        Literal["imported", "builtin", "few-shot", "zero-shot"], typer.Option(help="The demonstrations' source.")
    ] = "imported",
    references: Annotated[int, typer.Option(min=1, max=5, help="Examples shown for few-shot generation.")] = 5,
    strategy: Annotated[str, typer.Option(help="chain, ripplecot, ike, basecot, mello or mello-ripplecot.")] = "chain",
    option: Options = None,
    concurrency: Annotated[int, typer.Option(min=1, max=1024, help="Questions in flight.")] = 32,
    llm_url: LlmUrl = None,
    llm_model: LlmModel = None,
    as_json: AsJson = False,
) -> None:
    """Measure accuracy on a benchmark file. Needs no running service. Run it again to resume."""
    from ripplewire.measuring.evaluation.protocol import Setup
    from ripplewire.measuring.evaluation.question_sets import QUESTIONS_SUFFIX, SetSetup

    setup = Setup(
        split=split,
        kind=kind,
        cases=cases,
        every_wording=every_wording,
        seed=seed,
        edits=edits,
        background=background,
        twice=twice,
        handed=handed,
        demos=demos,
        references=references,
        strategy=strategy,
        options=parse_options(option),
    )
    run = _Run(file, out, concurrency, llm_url, llm_model)
    if file.name.endswith(QUESTIONS_SUFFIX):
        given = setup.model_dump(exclude_defaults=True)
        if misplaced := [name for name in given if name not in SetSetup.model_fields]:
            raise RipplewireError(f"--{misplaced[0].replace('_', '-')} does not apply to a question set")
        tallied = run.question_set(SetSetup(memory=memory, **given))
        return print_json(tallied) if as_json else _show_set(tallied)
    if memory:
        raise RipplewireError(f"--memory applies only to a question set, whose name ends in {QUESTIONS_SUFFIX}")
    summary = run.cases(setup)
    return print_json(summary) if as_json else _show(summary)


@dataclass(frozen=True)
class _Run:
    file: Path
    out: Path | None
    concurrency: int
    llm_url: str | None
    llm_model: str | None

    def cases(self, setup: "Setup") -> "Summary":
        from ripplewire.measuring.evaluation.datasets import read_dataset
        from ripplewire.measuring.evaluation.run import evaluate

        try:
            dataset = read_dataset(read_file(self.file))
        except InvalidInput as error:
            raise RipplewireError(f"{self.file}: {error}") from None
        what = f"{dataset.format} cases"
        with self._equipped(dataset.digest, setup, what) as (equipment, out), _progress() as progress:
            return evaluate(dataset, setup, equipment, out, progress)

    def question_set(self, setup: "SetSetup") -> "SetSummary":
        from ripplewire.measuring.evaluation.question_sets import EVENTS_SUFFIX, QUESTIONS_SUFFIX, read_question_set
        from ripplewire.measuring.evaluation.run import evaluate_set

        name = self.file.name.removesuffix(QUESTIONS_SUFFIX)
        question_set = read_question_set(read_file(self.file), read_file(self.file.with_name(name + EVENTS_SUFFIX)))
        with self._equipped(question_set.digest, setup, name) as (equipment, out), _progress() as progress:
            return evaluate_set(question_set, setup, equipment, out, progress)

    @contextmanager
    def _equipped(self, digest: str, setup: "Setup | SetSetup", what: str) -> Iterator[tuple["Equipment", Path]]:
        from ripplewire.core import Core
        from ripplewire.measuring.evaluation.run import Equipment
        from ripplewire.models.server import ServerModel
        from ripplewire.settings import load_settings

        with closing(Core(load_settings(llm_url=self.llm_url, llm_model=self.llm_model))) as core:
            if isinstance(core.model, ServerModel):
                core.model.check()
            settings = sha256(f"{digest} {core.model.name} {setup.model_dump_json()}".encode()).hexdigest()[:8]
            out = self.out or Path("eval-runs", f"{self.file.stem}-{setup.strategy}-{settings}")
            note(f"Evaluating {core.model.name} on {what}; results go to {out}")
            yield Equipment(core.model, core.encoder, core.reranker, self.concurrency), out


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal; a line now and then in a log."""
    with progress_bar() as bar:
        task = bar.add_task("preparing")
        last_line = time.monotonic()

        def report(stage: str, done: int, total: int) -> None:
            nonlocal last_line
            bar.update(task, description=stage, completed=done, total=total)
            if not sys.stderr.isatty() and (done == total or time.monotonic() - last_line > _SECONDS_BETWEEN_LINES):
                note(f"{stage}: {done:,} of {total:,}")
                last_line = time.monotonic()

        yield report


def _show(summary: "Summary") -> None:
    rows = [
        ("per question", summary.accuracy),
        *((f"  {hops}-hop", share) for hops, share in summary.by_hops.items()),
        ("lenient", summary.lenient),
        ("any wording", summary.any_wording),
        ("any wording, lenient", summary.any_wording_lenient),
        *_costs(summary),
    ]
    print_table(_HEADINGS, ((name, str(value)) for name, value in rows if value is not None))


def _show_set(summary: "SetSummary") -> None:
    print_table(
        ("kind", "right", "wrong", "withheld"),
        ((kind, str(tally.right), str(tally.wrong), str(tally.withheld)) for kind, tally in summary.by_kind.items()),
    )
    rows = [("right", summary.right), ("wrong", summary.wrong), ("withheld", summary.withheld), *_costs(summary)]
    print_table(_HEADINGS, ((name, str(value)) for name, value in rows))


def _costs(summary: "Summary | SetSummary") -> list[tuple[str, str]]:
    return [
        ("statuses", ", ".join(f"{count} {status}" for status, count in summary.statuses.items())),
        ("model calls a question", str(summary.model_calls)),
        ("tokens a question", f"{summary.prompt_tokens} prompt, {summary.completion_tokens} completion"),
        ("time", f"{summary.seconds} s, {summary.questions_a_second} questions a second"),
    ]
