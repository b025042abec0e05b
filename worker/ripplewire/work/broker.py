"""Celery on Redis. Nothing lives only in a message: each is a wake-up, or a search that its sender waits for."""

from typing import Any
from urllib.parse import urlsplit

import structlog
from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError
from redis.connection import parse_url

log = structlog.get_logger()


def task_name(job: str) -> str:
    """Also the name of the job's queue: each job has its own, so none waits behind another."""
    return f"ripplewire.{job}"


class Broker:
    def __init__(self, redis_url: str) -> None:
        self.app = Celery("ripplewire", set_as_current=False)
        self.app.conf.update(
            **_address(redis_url),
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            broker_transport_options={
                "socket_timeout": 10,
                "socket_connect_timeout": 3,
                "socket_keepalive": True,
                "health_check_interval": 10,
            },
            task_publish_retry_policy={"max_retries": 1, "interval_start": 0.1},
            task_ignore_result=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_redirect_stdouts=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )

    def send(self, job: str, *arguments: object, queue: str | None = None, expires: float | None = None) -> bool:
        """False if the broker is away. Callers carry on: a sweep finds the work whose wake-up was lost."""
        try:
            self.app.send_task(task_name(job), arguments, queue=queue or task_name(job), expires=expires)
        except (OperationalError, RedisError) as error:
            log.warning("cannot reach the broker", job=job, reason=str(error))
            return False
        return True

    def wake(self, job: str, workers: int = 1) -> None:
        for _ in range(workers):
            if not self.send(job):
                return

    def close(self) -> None:
        self.app.close()


def _address(redis_url: str) -> dict[str, Any]:
    """Celery's settings for the URL as redis-py reads it. Left to itself, Celery would trust any certificate."""
    parts = urlsplit(redis_url)
    if parts.scheme == "unix":
        return {"broker_url": redis_url.replace("unix://", "redis+socket://", 1)}
    options = parse_url(redis_url)  # type: ignore[no-untyped-call]
    tls = {"ssl_cert_reqs": "required"} | {name: value for name, value in options.items() if name.startswith("ssl_")}
    return {
        "broker_url": f"{parts.scheme}://{parts.netloc}/{options.get('db', 0)}",
        "broker_use_ssl": tls if parts.scheme == "rediss" else False,
    }
