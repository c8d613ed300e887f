# Only what needs a person now is critical. A cloud outage raises one alert, and silences those that it would cause.
# Each rule holds for each cluster by itself, so that a healthy one hides nothing in another.
groups:
  - name: mooring
    rules:
      - alert: MooringCloudUnreadable
        expr: max by (CLUSTER_LABEL) (mooring_cloud_last_read_age_seconds) > CLOUD_SILENCE_SECONDS
        labels: { severity: critical }
        annotations:
          summary: Mooring cannot read the cloud, so every deleted LoadBalancer Service is held.
          runbook_url: RUNBOOKS#mooringcloudunreadable

      - alert: MooringNoLeader
        # A leader that cannot see the cluster exports none of the guard's gauges.
        # A cluster that sends nothing at all is missed only because it is expected.
        expr: |
          (EXPECTED_CLUSTERS)
          unless (group by (CLUSTER_LABEL) (mooring_leader == 1) and group by (CLUSTER_LABEL) (mooring_held_services))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of Mooring is at work, so no deleted LoadBalancer Service is let go.
          runbook_url: RUNBOOKS#mooringnoleader

      - alert: MooringRunawayAllocation
        expr: sum by (CLUSTER_LABEL) (mooring_runaway_addresses) > 0
        labels: { severity: critical }
        annotations:
          summary: A controller keeps allocating addresses that it does not use.
          runbook_url: RUNBOOKS#mooringrunawayallocation

      - alert: MooringTeardownStuck
        expr: |
          max by (CLUSTER_LABEL) (mooring_oldest_teardown_seconds) > 1800
          unless max by (CLUSTER_LABEL) (mooring_cloud_last_read_age_seconds) > CLOUD_SILENCE_SECONDS
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A Service's cloud resources are still there half an hour after it was deleted.
          runbook_url: RUNBOOKS#mooringteardownstuck

      - alert: MooringRecordsNeedAPerson
        expr: sum by (CLUSTER_LABEL) (mooring_records{phase=~"Unverified|Inert"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Mooring has left something alone because it could not tell whose it is.
          runbook_url: RUNBOOKS#mooringrecordsneedaperson

      - alert: MooringOrphans
        expr: sum by (CLUSTER_LABEL) (mooring_orphans) > 0
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: The sweep has found leaked cloud resources.
          runbook_url: RUNBOOKS#mooringorphans

      - alert: MooringSweepFailing
        # A busy guard may put off three sweeps in a row.
        expr: |
          max by (CLUSTER_LABEL) (mooring_last_whole_sweep_age_seconds) > 5 * max by (CLUSTER_LABEL) (mooring_sweep_interval_seconds)
          unless max by (CLUSTER_LABEL) (mooring_cloud_last_read_age_seconds) > CLOUD_SILENCE_SECONDS
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: No recent sweep has read everything, so the orphan, runaway and quota alerts are blind.
          runbook_url: RUNBOOKS#mooringsweepfailing

      - alert: MooringAddressQuotaLow
        expr: max by (CLUSTER_LABEL) (mooring_quota_used / mooring_quota_limit) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over nine tenths of the project's address quota is in use.
          runbook_url: RUNBOOKS#mooringaddressquotalow

      - alert: MooringCertificateExpiring
        expr: min by (CLUSTER_LABEL) (mooring_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The webhook's certificate expires within a week and has not been renewed.
          runbook_url: RUNBOOKS#mooringcertificateexpiring

      - alert: MooringCredentialExpiring
        expr: min by (CLUSTER_LABEL) (mooring_credential_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The cloud credential expires within two weeks. After that, every deleted LoadBalancer Service is held.
          runbook_url: RUNBOOKS#mooringcredentialexpiring

      - alert: MooringRestoreNeedsAdoption
        # The wait gives a live twin's guard the time to mark its resources, which ends this.
        expr: sum by (CLUSTER_LABEL, former_cluster_id) (mooring_restored_services) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: This cluster looks restored from a backup, and Mooring will not clean up after the restored Services.
          description: >-
            Make sure that no running cluster has the ID {{ $labels.former_cluster_id }} (the UID of its kube-system
            namespace), and only then run "mooring sweep --adopt {{ $labels.former_cluster_id }}".
          runbook_url: RUNBOOKS#mooringrestoreneedsadoption

      - alert: MooringAdmissionSlow
        expr: histogram_quantile(0.99, sum by (CLUSTER_LABEL, le) (rate(mooring_admission_duration_seconds_bucket[10m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Admission is close to its timeout, past which Services go unstamped until the guard catches up.
          runbook_url: RUNBOOKS#mooringadmissionslow
