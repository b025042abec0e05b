# Every API replica reports the same service-wide values, so the rules take their maximum, never their sum.
# docs/operations.md says what to do about each alert.
groups:
  - name: ripplewire
    rules:
      - alert: RipplewireApiDown
        expr: absent(up{job="ripplewire"} == 1)
        for: 2m
        labels: {severity: page}
        annotations: {summary: No Ripplewire API answers.}

      - alert: RipplewireCannotRecord
        expr: max by (part) (ripplewire_part_up{part=~"redis|database|ingest"}) == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "Events cannot be recorded: {{ $labels.part }} is down."}

      # Workers report through Redis and work on the database, so without those every part looks down.
      - alert: RipplewirePartDown
        expr: >-
          max by (part) (ripplewire_part_up{part!~"redis|database|ingest"}) == 0
          unless on () max by (part) (ripplewire_part_up{part=~"redis|database"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Events are recorded, but {{ $labels.part }} is down."}

      - alert: RipplewireBacklogNearLimit
        expr: max(ripplewire_backlog_events) / max(ripplewire_backlog_limit_events) > 0.8
        for: 5m
        labels: {severity: page}
        annotations: {summary: Publishers will soon be refused.}

      - alert: RipplewireEventsWaiting
        expr: max(ripplewire_oldest_event_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Accepted events wait more than 2 minutes to be recorded.}

      - alert: RipplewireEventsRefused
        expr: max(ripplewire_refused_events) > max(ripplewire_refused_events offset 15m)
        labels: {severity: warning}
        annotations: {summary: Events were refused or parked in the last 15 minutes.}

      - alert: RipplewireIndexFallingBehind
        expr: >-
          max(ripplewire_index_lag_events) > 1000
          and max(ripplewire_index_lag_events) >= max(ripplewire_index_lag_events offset 10m)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: The index is behind the ledger and is not catching up.}

      - alert: RipplewireIndexIncomplete
        expr: max(ripplewire_index_parked_events) > 0
        labels: {severity: warning}
        annotations: {summary: Events that crashed the index worker are left out of the index.}

      - alert: RipplewireQuestionsWaiting
        expr: max(ripplewire_oldest_question_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Questions wait more than 5 minutes.}

      - alert: RipplewireQuestionsFailing
        expr: >-
          max(ripplewire_recent_questions{status="failed"})
          / sum(max by (status) (ripplewire_recent_questions)) > 0.1
          and max(ripplewire_recent_questions{status="failed"}) >= 3
        for: 5m
        labels: {severity: warning}
        annotations: {summary: More than a tenth of questions fail.}

      - alert: RipplewireWatchesFallingBehind
        expr: >-
          max(ripplewire_watch_lag_events) > 1000
          and max(ripplewire_watch_lag_events) >= max(ripplewire_watch_lag_events offset 10m)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Watches are behind the ledger and are not catching up.}

      - alert: RipplewireWebhooksWaiting
        expr: max(ripplewire_oldest_delivery_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A webhook has waited more than 15 minutes for its receiver.}
