"""The stated limits on input. Sizes are in bytes of UTF-8."""

# Namespace, source and id share one index entry, which PostgreSQL caps at 2,704 bytes.
FIELD_BYTES = {
    "namespace": 200,
    "source": 1_000,
    "id": 1_000,
    "subject_id": 1_000,
    "object_id": 1_000,
    "subject": 2_000,
    "relation": 1_000,
    "object": 8_000,
    "url": 8_000,
    "text": 32_000,
    "question": 2_000,
}
META_BYTES = 32_000
META_DEPTH = 32
EVENT_BYTES = 256_000
REQUEST_BYTES = 16_000_000
REQUEST_VALUES = 1_000_000
EVENTS_PER_REQUEST = 10_000
# What our own clients send. The server passes a request on in parts, and checks one while the last is recorded.
EVENTS_SENT_TOGETHER = 5_000
SNAPSHOT_BYTES = 200_000_000
SNAPSHOT_VALUES = 2_000_000
BACKLOG_EVENTS = 1_000_000
