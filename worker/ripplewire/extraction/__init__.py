"""From sentences to proposed events, which wait for review. SQL holds both; Celery only wakes the workers."""
