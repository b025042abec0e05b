"""Publishers and Celery on real Redis servers: with TLS, under an ACL, and through a failover."""

import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import redis

from ripplewire.ingest.consumer import Consumer
from ripplewire.ledger.ledger import Ledger
from ripplewire.operations.findings import judge_redis
from ripplewire.work.broker import Broker, task_name
from ripplewire.work.heartbeats import Heartbeats
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.publisher import Publisher
from ripplewire_producers.stream import STREAM, connect
from support.servers import MovingAddress, RedisServer, free_port

EVENT = {"subject": "Acme", "relation": "CEO", "object": "Ana"}


def publishes(url):
    with Publisher(url) as publisher:
        try:
            return publisher.publish(EVENT)[0].status == "accepted"
        except Unavailable:
            return False


def wakes(url):
    with closing(Broker(url)) as broker:
        return broker.send("answer")


def test_a_certificate_is_checked_by_celery_as_by_publishers(tmp_path):
    port, certificate, key = free_port(), tmp_path / "certificate.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *subject], check=True, capture_output=True
    )
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    server = RedisServer(tmp_path, *tls)
    try:
        for url, is_trusted in {
            f"rediss://127.0.0.1:{port}": False,
            f"rediss://localhost:{port}?ssl_ca_certs={certificate}": False,
            f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}&db=1": True,
            f"rediss://127.0.0.1:{port}/1?ssl_cert_reqs=none": True,
        }.items():
            assert (publishes(url), wakes(url)) == (is_trusted, is_trusted), url
        with redis.Redis(host="127.0.0.1", port=server.port, db=1) as plain:
            assert (plain.xlen(STREAM), plain.llen(task_name("answer"))) == (2, 2)
    finally:
        server.stop()


@pytest.fixture
def standby(tmp_path):
    (tmp_path / "standby").mkdir()
    server = RedisServer(tmp_path / "standby")
    yield server
    server.stop()


def test_after_a_failover_open_clients_move_to_the_new_primary(redis_server, standby):
    with closing(MovingAddress(redis_server.port)) as address:
        url = f"redis://127.0.0.1:{address.port}/0"
        with Publisher(url) as publisher, closing(Broker(url)) as broker, connect(url) as client:

            def write():
                publisher.publish(EVENT)
                assert broker.send("answer")
                Heartbeats(client, "node").beat("ingest", None, {})

            write()
            with connect(redis_server.url) as old:
                old.replicaof("127.0.0.1", standby.port)
                assert "replica" in next(judge_redis(old.info(), "always")).detail
            address.target_port = standby.port
            write()
    with connect(standby.url) as new:
        assert (new.xlen(STREAM), new.llen(task_name("answer")), len(Heartbeats(new, "").alive())) == (1, 1, 1)


def test_the_documented_acls_are_enough(redis_server, tmp_path):
    guide = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    with connect(redis_server.url) as admin:
        for rule in re.findall(r"^ACL SETUSER .*", guide, re.MULTILINE):
            admin.execute_command(*rule.split())
        service, publisher = (redis_server.url.replace("//", f"//{user}:PASSWORD@") for user in ("ripplewire", "desk"))
        assert publishes(publisher)
        with connect(service) as client, closing(Ledger.open(f"sqlite:///{tmp_path / 'l.db'}").database) as database:
            consumer = Consumer(client, database, "one")
            assert sum(consumer.step(1) for _ in range(2)) == 1
        with closing(Broker(service)) as broker, broker.app.connection_for_read() as connection:
            assert broker.send("answer")
            with connection.SimpleQueue(broker.app.amqp.queues[task_name("answer")]) as queue:
                queue.get(timeout=30).ack()
        assert admin.acl_log() == []
