"""Queued questions. SQL holds them; Celery only wakes the workers that answer them."""
