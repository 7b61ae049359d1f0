# For `promtool test rules`. Series have a sample each minute, from Unix time 0.
rule_files:
  - ../../jobs/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: a node turns slow, then silent, and the job finishes
    interval: 1m
    input_series:
      - series: covey_job_state{run_id="a", slurm_job="7", state="running"}
        values: 1x9 0x20
      - series: covey_job_heartbeat_time_seconds{run_id="a", slurm_job="7"}
        values: 0+60x9 570x20
      - series: covey_node_slowdown_ratio{run_id="a", slurm_job="7", node="n3"}
        values: _x2 4.1x28
      - series: covey_node_slowdown_ratio{run_id="a", slurm_job="7", node="n4"}
        values: 1.6x30
      - series: covey_node_silent_ranks{run_id="a", slurm_job="7", node="n3"}
        values: _x7 2x23
    alert_rule_test:
      - {eval_time: 3m, alertname: CoveySlowNode}
      - eval_time: 5m
        alertname: CoveySlowNode
        exp_alerts:
          - exp_labels: {severity: warning, run_id: a, slurm_job: "7", node: n3}
            exp_annotations: {summary: n3 is 4.1 times slower than its peers in Slurm job 7}
      - {eval_time: 5m, alertname: CoveySilentNode}
      - eval_time: 9m
        alertname: CoveySilentNode
        exp_alerts:
          - exp_labels: {severity: critical, run_id: a, slurm_job: "7", node: n3}
            exp_annotations: {summary: Ranks on n3 do not answer in Slurm job 7}
      - {eval_time: 11m, alertname: CoveySlowNode}
      - {eval_time: 11m, alertname: CoveySilentNode}
      - {eval_time: 20m, alertname: CoveyJobVanished}
      - {eval_time: 20m, alertname: CoveyNodeSlowInSeveralJobs}

  - name: a job is killed
    interval: 1m
    input_series:
      - series: covey_job_state{run_id="a", slurm_job="7", state="running"}
        values: 1x90
      - series: covey_job_heartbeat_time_seconds{run_id="a", slurm_job="7"}
        values: 0+60x5 300x85
      - series: covey_node_slowdown_ratio{run_id="a", slurm_job="7", node="n3"}
        values: 4x90
    alert_rule_test:
      - {eval_time: 6m, alertname: CoveyJobVanished}
      - eval_time: 9m
        alertname: CoveyJobVanished
        exp_alerts:
          - exp_labels: {severity: warning, run_id: a, slurm_job: "7"}
            exp_annotations: {summary: "Slurm job 7 was killed, or its rank 0 is frozen"}
      - {eval_time: 9m, alertname: CoveySlowNode}
      - {eval_time: 70m, alertname: CoveyJobVanished}

  - name: one node is slow in three recent jobs, and another in two and an old one
    interval: 1m
    input_series:
      - {series: 'covey_job_heartbeat_time_seconds{run_id="a"}', values: 0x5}
      - {series: 'covey_job_heartbeat_time_seconds{run_id="b"}', values: 0x5}
      - {series: 'covey_job_heartbeat_time_seconds{run_id="c"}', values: 0x5}
      - {series: 'covey_job_heartbeat_time_seconds{run_id="old"}', values: -90000x5}
      - {series: 'covey_node_slowdown_ratio{run_id="a", node="n3"}', values: 3x5}
      - {series: 'covey_node_slowdown_ratio{run_id="b", node="n3"}', values: 3x5}
      - {series: 'covey_node_slowdown_ratio{run_id="c", node="n3"}', values: 3x5}
      - {series: 'covey_node_slowdown_ratio{run_id="a", node="n4"}', values: 3x5}
      - {series: 'covey_node_slowdown_ratio{run_id="b", node="n4"}', values: 3x5}
      - {series: 'covey_node_slowdown_ratio{run_id="old", node="n4"}', values: 3x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: CoveyNodeSlowInSeveralJobs
        exp_alerts:
          - exp_labels: {severity: critical, node: n3}
            exp_annotations: {summary: n3 was slow in 3 jobs within a day}
