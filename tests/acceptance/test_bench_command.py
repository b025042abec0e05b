import json

from support.service import run


def test_the_benchmarks_run_and_report_their_ratios():
    results = json.loads(run("bench", "ingest", "latency", "versions", "--scale", "0.002", "--json").stdout)
    ingest = results["ingest"]
    assert ingest["ratio to the bare loop"] == ingest["events a second"] / ingest["bare loop, events a second"]
    assert "ratio" in results["latency"].keys() & results["versions"].keys()
