# For `promtool test rules`: the alerts about jobs fire for the install that has the fault, and for no other.
rule_files: [../../charts/firesteel/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'firesteel_attempts_total{job="broken", fault="operator", reason="InvalidSpec"}', values: 0+1x20}
      - {series: 'firesteel_attempts_total{job="buggy", fault="job", reason="PythonException"}', values: 0+2x20}
      - {series: 'firesteel_attempts_total{job="buggy", fault="none", reason="Completed"}', values: 0+1x20}
      - {series: 'firesteel_attempts_total{job="well", fault="job", reason="PythonException"}', values: 0+1x20}
      - {series: 'firesteel_attempts_total{job="well", fault="none", reason="Completed"}', values: 0+9x20}
      - {series: 'firesteel_schedule_problems_total{job="broken", reason="InvalidSpec"}', values: _x17 1x40}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", job=~".+"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FiresteelLaunchesFailing", job="broken"}', value: 1}
          - {labels: '{alertname="FiresteelJobsFailing", job="broken"}', value: 1}
          - {labels: '{alertname="FiresteelJobsFailing", job="buggy"}', value: 1}
          - {labels: '{alertname="FiresteelScheduleMissed", job="broken"}', value: 1}
      - expr: ALERTS{alertname="FiresteelScheduleMissed"}
        eval_time: 40m
        exp_samples: []
