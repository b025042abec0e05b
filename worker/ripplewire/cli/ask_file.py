"""`ripplewire ask --file`: many questions through the queue, resumably."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ripplewire.cli.output import complain, counted, note, print_json, progress_bar, say
from ripplewire.questions.requests import question_request
from ripplewire_producers.client import Client
from ripplewire_producers.errors import InvalidInput, RipplewireError
from ripplewire_producers.moments import time_zone
from ripplewire_producers.sources.files.content import open_content
from ripplewire_producers.sources.files.encoding import detect_encoding, open_text, undecodable
from ripplewire_producers.sources.files.json_rows import (
    has_one_value_a_line,
    looks_like_json,
    read_document,
    read_lines,
)
from ripplewire_producers.sources.files.rows import Row, UnreadableFile
from ripplewire_producers.submissions import new_id

# Kept queued ahead of the workers. Few enough that other people's questions still get their turn.
_WINDOW = 500
_POLLED = 100
Json = dict[str, Any]


def ask_file(client: Client, file: Path, out: Path, defaults: Json, as_json: bool) -> int:
    """Each answer goes to `out` as it arrives, and one that is there is not asked again. Returns the exit status."""
    requests, bad_rows = _read_questions(file, defaults)
    try:
        results = _earlier_results(out, requests)
        if results:
            note(f"{out} already has {counted(len(results), 'answer')}; delete it to ask those again.")
        # Ids made from this token find the questions that an interrupted run left in the queue.
        token_file = out.with_name(out.name + ".resume")
        if not (token_file.exists() and out.exists()):
            token_file.write_text(new_id())
        token = token_file.read_text()
        _rewrite(out, results)
        waiting = {_question_id(token, n, request): n for n, request in requests.items() if n not in results}
        with out.open("a", encoding="utf-8") as journal, progress_bar() as bar:
            task = bar.add_task("Answering", total=len(requests), completed=len(results))
            for number, answer in _answers(client, waiting, requests):
                results[number] = {"number": number, **answer, "request": requests[number]}
                print(json.dumps(results[number]), file=journal, flush=True)
                bar.advance(task)
        _rewrite(out, results)
        token_file.unlink()
    except OSError as error:
        raise RipplewireError(f"cannot write {out}: {error.strerror}") from None
    statuses = Counter(result["status"] for result in results.values())
    if as_json:
        print_json({"out": str(out), "questions": len(results), "bad_rows": bad_rows, **statuses})
    else:
        summary = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        say(f"{counted(len(results), 'question')}{summary and ': '}{summary}. The answers are in {out}.")
    return 1 if bad_rows or statuses["failed"] else 0


def _read_questions(file: Path, defaults: Json) -> tuple[dict[int, Json], int]:
    """The good requests, by their number among the file's questions, and how many were bad."""
    requests, bad_rows = {}, 0
    try:
        for number, row in enumerate(_rows(file), 1):
            try:
                requests[number] = _request(row, defaults)
            except InvalidInput as error:
                complain(f"{file}, {row.place}: {error}")
                bad_rows += 1
    except UnreadableFile as error:
        raise RipplewireError(f"{file}: {error}") from None
    return requests, bad_rows


def _rows(file: Path) -> Iterator[Row]:
    with open_content(str(file)) as content, open_text(content, detect_encoding(content)) as text:
        head = text.read(100_000)
        text.seek(0)
        if looks_like_json(head):
            yield from read_lines(text) if has_one_value_a_line(head) else read_document(text)
        else:
            yield from (Row(number, line.strip()) for number, line in enumerate(text, 1) if line.strip())


def _request(row: Row, defaults: Json) -> Json:
    if row.problem:
        raise row.problem
    fields = row.value if isinstance(row.value, dict) else {"question": row.value}
    if undecodable(str(fields.get("question"))):
        raise InvalidInput("question", "holds bytes that are not text in the file's encoding")
    request = question_request(time_zone("UTC"), defaults | fields)
    # A `strict` of false is kept, since the service's default may be true.
    return request.model_dump(exclude_defaults=True) | request.model_dump(include={"strict"}, exclude_unset=True)


def _earlier_results(out: Path, requests: dict[int, Json]) -> dict[int, Json]:
    """Less those that failed, which are tried again."""
    lines = out.read_bytes().split(b"\n") if out.is_file() else []
    results = {}
    # What follows the last line break is a line that was cut short.
    for line in lines[:-1] if len(lines) > 1 else filter(None, lines):
        try:
            result = json.loads(line)
            belongs = requests[result["number"]] == result["request"]
        except (ValueError, KeyError, TypeError):
            belongs = False
        if not belongs:
            raise RipplewireError(f"{out} holds something other than answers to these questions; choose another --out")
        if result["status"] != "failed":
            results[result["number"]] = result
    return results


def _rewrite(out: Path, results: dict[int, Json]) -> None:
    draft = out.with_name(out.name + ".partial")
    draft.write_text("".join(json.dumps(results[number]) + "\n" for number in sorted(results)))
    draft.replace(out)


def _question_id(token: str, number: int, request: Json) -> str:
    return hashlib.sha256(json.dumps([token, number, request], sort_keys=True).encode()).hexdigest()[:24]


def _answers(client: Client, waiting: dict[str, int], requests: dict[int, Json]) -> Iterator[tuple[int, Json]]:
    queued: set[str] = set()
    troubles: set[str] = set()
    while waiting:
        window = list(islice(waiting, _WINDOW))
        ids = [i for index, i in enumerate(window) if index < _POLLED or i not in queued]
        before = len(waiting)
        body = {"questions": {question_id: requests[waiting[question_id]] for question_id in ids}}
        queued.update(ids)
        for answer in client.request("PUT", "/v1/questions", json=body, resend=True)["questions"]:
            if answer["status"] not in ("queued", "running"):
                yield waiting.pop(answer["id"]), answer
            elif answer["reason"] and answer["reason"] not in troubles:
                troubles.add(answer["reason"])
                note(f"Waiting: {answer['reason']}")
        if before - len(waiting) < _POLLED // 2 and waiting:
            time.sleep(0.25)
