# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: one replica is enough
    interval: 1m
    input_series:
      - {series: 'up{job="ripplewire",instance="a"}', values: 0x30}
      - {series: 'up{job="ripplewire",instance="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: RipplewireApiDown, exp_alerts: []}
      - eval_time: 15m
        alertname: RipplewireApiDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No Ripplewire API answers."}

  - name: a store's outage is one alert, and not one for each worker
    interval: 1m
    input_series:
      - {series: 'ripplewire_part_up{part="redis"}', values: 1x10 0x20}
      - {series: 'ripplewire_part_up{part="model"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 8m, alertname: RipplewireCannotRecord, exp_alerts: []}
      - eval_time: 8m
        alertname: RipplewirePartDown
        exp_alerts:
          - exp_labels: {severity: warning, part: model}
            exp_annotations: {summary: "Events are recorded, but model is down."}
      - eval_time: 20m
        alertname: RipplewireCannotRecord
        exp_alerts:
          - exp_labels: {severity: page, part: redis}
            exp_annotations: {summary: "Events cannot be recorded: redis is down."}
      - {eval_time: 20m, alertname: RipplewirePartDown, exp_alerts: []}

  - name: replicas are not added up
    interval: 1m
    input_series:
      - {series: 'ripplewire_backlog_events{instance="a"}', values: 500x10 900x20}
      - {series: 'ripplewire_backlog_events{instance="b"}', values: 500x10 900x20}
      - {series: 'ripplewire_backlog_limit_events{instance="a"}', values: 1000x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: RipplewireBacklogNearLimit, exp_alerts: []}
      - eval_time: 20m
        alertname: RipplewireBacklogNearLimit
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Publishers will soon be refused."}

  - name: work that waits
    interval: 1m
    input_series:
      - {series: 'ripplewire_oldest_event_seconds', values: 1x10 0+60x30}
      - {series: 'ripplewire_oldest_question_seconds', values: 1x10 0+60x30}
      - {series: 'ripplewire_oldest_delivery_seconds', values: 1x10 0+60x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: RipplewireEventsWaiting, exp_alerts: []}
      - eval_time: 35m
        alertname: RipplewireEventsWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Accepted events wait more than 2 minutes to be recorded."}
      - {eval_time: 12m, alertname: RipplewireQuestionsWaiting, exp_alerts: []}
      - eval_time: 35m
        alertname: RipplewireQuestionsWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Questions wait more than 5 minutes."}
      - {eval_time: 12m, alertname: RipplewireWebhooksWaiting, exp_alerts: []}
      - eval_time: 35m
        alertname: RipplewireWebhooksWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A webhook has waited more than 15 minutes for its receiver."}

  - name: only new refusals count
    interval: 1m
    input_series:
      - {series: 'ripplewire_refused_events', values: 7x20 8x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: RipplewireEventsRefused, exp_alerts: []}
      - eval_time: 25m
        alertname: RipplewireEventsRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Events were refused or parked in the last 15 minutes."}
      - {eval_time: 45m, alertname: RipplewireEventsRefused, exp_alerts: []}

  - name: a follower that is catching up is left alone
    interval: 1m
    input_series:
      - {series: 'ripplewire_index_lag_events', values: 90000-1000x30 60000x30}
      - {series: 'ripplewire_watch_lag_events', values: 90000-1000x30 60000x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: RipplewireIndexFallingBehind, exp_alerts: []}
      - eval_time: 60m
        alertname: RipplewireIndexFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The index is behind the ledger and is not catching up."}
      - {eval_time: 30m, alertname: RipplewireWatchesFallingBehind, exp_alerts: []}
      - eval_time: 60m
        alertname: RipplewireWatchesFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Watches are behind the ledger and are not catching up."}

  - name: one parked event is enough
    interval: 1m
    input_series:
      - {series: 'ripplewire_index_parked_events', values: 0x10 1x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: RipplewireIndexIncomplete, exp_alerts: []}
      - eval_time: 15m
        alertname: RipplewireIndexIncomplete
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Events that crashed the index worker are left out of the index."}

  - name: a few failures are not an outage
    interval: 1m
    input_series:
      - {series: 'ripplewire_recent_questions{status="answered"}', values: 100x30}
      - {series: 'ripplewire_recent_questions{status="failed"}', values: 5x10 30x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: RipplewireQuestionsFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: RipplewireQuestionsFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "More than a tenth of questions fail."}
