"""The running service: Celery workers, their roles and health, and the one-machine supervisor."""
