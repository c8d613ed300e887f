# With clusterLabel=site and clusters={well,unheard}.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a listed cluster is missed though it never reported, and one taken off the list is not
    interval: 1m
    input_series:
      - { series: 'mooring_leader{site="well"}', values: 1x60 }
      - { series: 'mooring_held_services{site="well"}', values: 0x60 }
      - { series: 'mooring_leader{site="retired"}', values: 1x10 }
      - { series: 'mooring_held_services{site="retired"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname, site) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="MooringNoLeader", site="unheard"}', value: 1 }
