# Prometheus rules for Weir. They take each process to be one `instance`. Several applications may
# share a `job`. Fit the thresholds to your rates and your disks. docs/runbook.md says what to do.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        # For each application that has run within the last day, no process answers.
        expr: |
          count by (job, application_id) (max_over_time(weir_application[1d]))
          unless count by (job, application_id) (weir_application)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No process of {{ $labels.application_id }} answers"
          runbook: docs/runbook.md#it-refuses-to-start

      - alert: WeirNotRunning
        expr: weir_state{state="running"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is still waiting for its tasks, or restoring them"
          runbook: docs/runbook.md#restores-take-long

      - alert: WeirTasksFail
        expr: increase(weir_task_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A task has failed in {{ $labels.instance }}"
          runbook: docs/runbook.md#records-fail

      - alert: WeirLagGrows
        expr: |
          sum by (job, topic) (weir_input_lag_records) > 100000
          and sum by (job, topic) (delta(weir_input_lag_records[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is falling further behind on {{ $labels.topic }}"
          runbook: docs/runbook.md#lag-grows

      - alert: WeirCommitsNothing
        # A process has no count of commits until its first.
        expr: |
          sum by (job, instance) (weir_input_lag_records) > 0
          unless sum by (job, instance) (increase(weir_commits_total[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has input, but commits nothing"
          runbook: docs/runbook.md#lag-grows

      - alert: WeirWatermarkStands
        expr: changes(weir_watermark_seconds[15m]) == 0 and changes(weir_stream_time_seconds[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Task {{ $labels.task }} gets newer records, but its watermark does not move"
          runbook: docs/runbook.md#windows-do-not-close

      # The next three counters appear with their first count, which `increase` alone would miss.
      - alert: WeirLateRecords
        expr: |
          increase(weir_dropped_records_total{reason="late"}[10m]) > 0
          or (weir_dropped_records_total{reason="late"} unless weir_dropped_records_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets late records"
          runbook: docs/runbook.md#records-are-late

      - alert: WeirRecordsSkipped
        expr: |
          increase(weir_dropped_records_total{reason=~".+ error"}[10m]) > 0
          or (weir_dropped_records_total{reason=~".+ error"} unless weir_dropped_records_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} skips records for a {{ $labels.reason }}"
          runbook: docs/runbook.md#records-fail

      - alert: WeirCannotPurge
        expr: |
          increase(weir_purge_failures_total[10m]) > 0
          or (weir_purge_failures_total unless weir_purge_failures_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }} cannot be purged, and keeps growing"
          runbook: docs/runbook.md#a-disk-is-full

      - alert: WeirStateIsLarge
        # Four fifths of the 10 GiB that kubernetes.yaml asks for.
        expr: sum by (job, instance) (weir_store_bytes) > 8 * 2^30
        labels: {severity: warning}
        annotations:
          summary: "The stores of {{ $labels.instance }} have nearly filled their disk"
          runbook: docs/runbook.md#a-disk-is-full

      - alert: WeirRestoreStalls
        expr: weir_restore_remaining_records > 0 and changes(weir_restore_remaining_records[5m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The restore of {{ $labels.store }}, partition {{ $labels.partition }}, stands still"
          runbook: docs/runbook.md#restores-take-long

      - alert: WeirStandbyBehind
        # The default of acceptable.recovery.lag.
        expr: weir_standby_lag_records > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The standby of task {{ $labels.task }} could not take over at once"
          runbook: docs/runbook.md#restores-take-long
