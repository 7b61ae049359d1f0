# Example alerts on the metrics of `covey --prometheus FILE`. List this file under `rule_files`.
#
# The file of a job that has ended stays until it is removed, so the alerts about a job look only at
# those that are alive.
groups:
  - name: covey
    rules:
      - record: run:covey_job_heartbeat_age:seconds
        expr: >
          (time() - covey_job_heartbeat_time_seconds)
          and on (run_id) covey_job_state{state="running"} == 1

      - alert: CoveySlowNode
        expr: >
          covey_node_slowdown_ratio > 2
          and on (run_id) run:covey_job_heartbeat_age:seconds < 180
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.node }} is {{ $value | printf "%.1f" }} times slower than its peers
            in Slurm job {{ $labels.slurm_job }}

      - alert: CoveySilentNode
        expr: >
          covey_node_silent_ranks > 0
          and on (run_id) run:covey_job_heartbeat_age:seconds < 180
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Ranks on {{ $labels.node }} do not answer in Slurm job {{ $labels.slurm_job }}

      # A killed job can't say so: its state stays "running", and its heartbeat stops.
      - alert: CoveyJobVanished
        expr: run:covey_job_heartbeat_age:seconds >= 180 < 3600
        labels:
          severity: warning
        annotations:
          summary: Slurm job {{ $labels.slurm_job }} was killed, or its rank 0 is frozen

      - alert: CoveyNodeSlowInSeveralJobs
        expr: >
          count by (node) (max by (node, run_id) (covey_node_slowdown_ratio > 2)
            and on (run_id) time() - covey_job_heartbeat_time_seconds < 86400) >= 3
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.node }} was slow in {{ $value }} jobs within a day"
