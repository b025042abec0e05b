"""What `doctor` finds in a ledger, with no service running."""

import time
from contextlib import closing

from ripplewire.ledger.ledger import Ledger
from ripplewire.operations.doctor import examine
from ripplewire.settings import Settings


def test_doctor_names_a_clock_that_is_behind_the_ledger(tmp_path, monkeypatch, model_server):
    settings = Settings(home=tmp_path, llm_url=model_server.url)
    ledger = Ledger.open(settings.ledger_url)
    with closing(ledger.database):
        ledger.record([{"subject": "Acme", "relation": "CEO", "object": "Ana"}])

    def skews():
        return [finding.detail for finding in examine(settings, None) if finding.check == "clock"]

    assert skews() == []
    true_time = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: true_time() - 600 * 10**9)
    (skew,) = skews()
    assert "10 minutes behind" in skew
