rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy install raises nothing
    interval: 1m
    input_series:
      - { series: 'mooring_leader{pod="a"}', values: 1x500 }
      - { series: 'mooring_leader{pod="b"}', values: 0x500 }
      - { series: mooring_held_services, values: 1x500 }
      - { series: mooring_cloud_last_read_age_seconds, values: 299x500 }
      - { series: mooring_oldest_teardown_seconds, values: 130x500 }
      - { series: 'mooring_records{phase="Active"}', values: 9x500 }
      - { series: 'mooring_records{phase="Unverified"}', values: 0x500 }
      - { series: mooring_orphans, values: 0x500 }
      - { series: mooring_last_whole_sweep_age_seconds, values: 1250x500 }
      - { series: mooring_sweep_interval_seconds, values: 300x500 }
      - { series: mooring_quota_used, values: 45x500 }
      - { series: mooring_quota_limit, values: 50x500 }
      - { series: mooring_certificate_expiry_timestamp_seconds, values: 2592000x500 }
      - { series: mooring_credential_expiry_timestamp_seconds, values: 1296000x500 }
      - { series: 'mooring_admission_duration_seconds_bucket{le="0.01"}', values: 0+10x500 }
      - { series: 'mooring_admission_duration_seconds_bucket{le="+Inf"}', values: 0+10x500 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 8h, exp_samples: [] }

  - name: a cloud outage pages once, however many Services it holds and for however long
    interval: 1m
    input_series:
      - { series: mooring_leader, values: 1x200 }
      - { series: mooring_held_services, values: 0+1x200 }
      - { series: mooring_cloud_last_read_age_seconds, values: 0+60x200 }
      - { series: mooring_oldest_teardown_seconds, values: 0+60x200 }
      - { series: mooring_last_whole_sweep_age_seconds, values: 0+60x200 }
      - { series: mooring_sweep_interval_seconds, values: 300x500 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 14m, exp_samples: [] }
      - expr: count by (alertname, severity) (ALERTS)
        eval_time: 3h
        exp_samples:
          - { labels: '{alertname="MooringCloudUnreadable", severity="critical"}', value: 1 }

  - name: each of the other alerts fires on its own cause
    interval: 1m
    input_series:
      - { series: mooring_leader, values: 0x500 }
      - { series: mooring_cloud_last_read_age_seconds, values: 10x500 }
      - { series: mooring_oldest_teardown_seconds, values: 0+60x500 }
      - { series: mooring_runaway_addresses, values: 5x500 }
      - { series: 'mooring_records{phase="Unverified"}', values: 1x500 }
      - { series: mooring_orphans, values: 1x500 }
      - { series: mooring_last_whole_sweep_age_seconds, values: 0+60x500 }
      - { series: mooring_sweep_interval_seconds, values: 300x500 }
      - { series: mooring_quota_used, values: 46x500 }
      - { series: mooring_quota_limit, values: 50x500 }
      - { series: mooring_certificate_expiry_timestamp_seconds, values: 86400x500 }
      - { series: mooring_credential_expiry_timestamp_seconds, values: 1123200x500 }
      - { series: 'mooring_restored_services{former_cluster_id="old"}', values: 2x500 }
      - { series: 'mooring_admission_duration_seconds_bucket{le="1"}', values: 0x500 }
      - { series: 'mooring_admission_duration_seconds_bucket{le="3"}', values: 0+10x500 }
      - { series: 'mooring_admission_duration_seconds_bucket{le="+Inf"}', values: 0+10x500 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8h
        exp_samples:
          - { labels: '{alertname="MooringNoLeader"}', value: 1 }
          - { labels: '{alertname="MooringRunawayAllocation"}', value: 1 }
          - { labels: '{alertname="MooringTeardownStuck"}', value: 1 }
          - { labels: '{alertname="MooringRecordsNeedAPerson"}', value: 1 }
          - { labels: '{alertname="MooringOrphans"}', value: 1 }
          - { labels: '{alertname="MooringSweepFailing"}', value: 1 }
          - { labels: '{alertname="MooringAddressQuotaLow"}', value: 1 }
          - { labels: '{alertname="MooringCertificateExpiring"}', value: 1 }
          - { labels: '{alertname="MooringCredentialExpiring"}', value: 1 }
          - { labels: '{alertname="MooringRestoreNeedsAdoption"}', value: 1 }
          - { labels: '{alertname="MooringAdmissionSlow"}', value: 1 }
    alert_rule_test:
      - alertname: MooringRestoreNeedsAdoption
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: warning, former_cluster_id: old }
            exp_annotations:
              summary: This cluster looks restored from a backup, and Mooring will not clean up after the restored Services.
              description: >-
                Make sure that no running cluster has the ID old (the UID of its kube-system namespace),
                and only then run "mooring sweep --adopt old".
              runbook_url: docs/monitoring.md#mooringrestoreneedsadoption

  - name: a leader that cannot see the cluster counts as none
    interval: 1m
    input_series:
      - { series: mooring_leader, values: 1x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="MooringNoLeader"}', value: 1 }

  - name: with nothing ever scraped, there is no leader
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="MooringNoLeader"}', value: 1 }

  - name: a healthy cluster hides neither a silent one nor one with no leader, and a silent one is forgotten in a day
    interval: 1m
    input_series:
      - { series: 'mooring_leader{cluster="well"}', values: 1x1600 }
      - { series: 'mooring_held_services{cluster="well"}', values: 0x1600 }
      - { series: 'mooring_leader{cluster="silent"}', values: 1x10 }
      - { series: 'mooring_held_services{cluster="silent"}', values: 0x10 }
      - { series: 'mooring_leader{cluster="headless"}', values: 0x1600 }
    promql_expr_test:
      - expr: count by (alertname, cluster) (ALERTS{alertstate="firing"})
        eval_time: 23h
        exp_samples:
          - { labels: '{alertname="MooringNoLeader", cluster="silent"}', value: 1 }
          - { labels: '{alertname="MooringNoLeader", cluster="headless"}', value: 1 }
      - expr: count by (cluster) (ALERTS)
        eval_time: 25h
        exp_samples:
          - { labels: '{cluster="headless"}', value: 1 }

  - name: one cluster's outage, long interval or busy webhook hides nothing in another
    interval: 1m
    input_series:
      - { series: 'mooring_cloud_last_read_age_seconds{cluster="a"}', values: 0+60x200 }
      - { series: 'mooring_oldest_teardown_seconds{cluster="a"}', values: 0+60x200 }
      - { series: 'mooring_sweep_interval_seconds{cluster="a"}', values: 86400x200 }
      - { series: 'mooring_admission_duration_seconds_bucket{cluster="a", le="1"}', values: 0+9000x200 }
      - { series: 'mooring_admission_duration_seconds_bucket{cluster="a", le="3"}', values: 0+9000x200 }
      - { series: 'mooring_admission_duration_seconds_bucket{cluster="a", le="+Inf"}', values: 0+9000x200 }
      - { series: 'mooring_cloud_last_read_age_seconds{cluster="b"}', values: 10x200 }
      - { series: 'mooring_oldest_teardown_seconds{cluster="b"}', values: 0+60x200 }
      - { series: 'mooring_sweep_interval_seconds{cluster="b"}', values: 300x200 }
      - { series: 'mooring_last_whole_sweep_age_seconds{cluster="b"}', values: 0+60x200 }
      - { series: 'mooring_admission_duration_seconds_bucket{cluster="b", le="1"}', values: 0x200 }
      - { series: 'mooring_admission_duration_seconds_bucket{cluster="b", le="3"}', values: 0+10x200 }
      - { series: 'mooring_admission_duration_seconds_bucket{cluster="b", le="+Inf"}', values: 0+10x200 }
    promql_expr_test:
      - expr: count by (alertname, cluster) (ALERTS{alertstate="firing", alertname!="MooringNoLeader"})
        eval_time: 3h
        exp_samples:
          - { labels: '{alertname="MooringCloudUnreadable", cluster="a"}', value: 1 }
          - { labels: '{alertname="MooringTeardownStuck", cluster="b"}', value: 1 }
          - { labels: '{alertname="MooringSweepFailing", cluster="b"}', value: 1 }
          - { labels: '{alertname="MooringAdmissionSlow", cluster="b"}', value: 1 }
