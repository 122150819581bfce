# Alerts for every loopwatch agent that a Prometheus scrapes. Add this file to `rule_files`; the
# Helm chart makes its PrometheusRule from it. Only `severity: critical` is meant to page.
groups:
  # Every threshold is here. A ratio is a share of wall time.
  - name: loopwatch.thresholds
    rules:
      # Below the 30 s at which /healthz/loops fails, so that a restart does not hide the stall.
      - record: loopwatch:threshold:stuck_seconds
        expr: "15"
      - record: loopwatch:threshold:worker_stuck_seconds
        expr: "300"
      - record: loopwatch:threshold:startup_seconds
        expr: "300"
      # The share of the time in which lag is to be under 100 ms.
      - record: loopwatch:threshold:objective_ratio
        expr: "0.99"
      - record: loopwatch:threshold:lag_p99_seconds
        expr: "0.25"
      - record: loopwatch:threshold:busy_ratio
        expr: "0.9"
      - record: loopwatch:threshold:starved_ratio
        expr: "0.01"
      - record: loopwatch:threshold:denied_cpu_ratio
        expr: "0.01"
      - record: loopwatch:threshold:threadpool_wait_seconds
        expr: "0.1"
      - record: loopwatch:threshold:agent_delay_seconds
        expr: "0.1"

  - name: loopwatch.records
    rules:
      - record: loopwatch:paused:ratio_rate5m
        expr: sum without (cause) (rate(loopwatch_stall_seconds_total{cause="paused"}[5m]))
      # The share of the time with lag over 100 ms, pauses taken off, averaged over replicas. The
      # histogram has 1000 observations a second.
      - record: loopwatch:late:ratio_rate5m
        expr: |
          avg by (cluster, namespace, job, process, loop) (
            clamp_min(
              (
                rate(loopwatch_lag_seconds_count[5m])
                - ignoring (le) rate(loopwatch_lag_seconds_bucket{le="0.1"}[5m])
              ) / 1000
              - loopwatch:paused:ratio_rate5m,
              0
            )
            unless loopwatch:node_worker
          )
      # 1 uses up exactly the time that the objective allows.
      - record: loopwatch:burn_rate:5m
        expr: loopwatch:late:ratio_rate5m / (1 - scalar(loopwatch:threshold:objective_ratio))
      # Longer windows divide by their full number of steps. An average would judge a new service
      # by its first minutes alone.
      - record: loopwatch:burn_rate:30m
        expr: sum_over_time(loopwatch:burn_rate:5m[30m:1m]) / 30
      - record: loopwatch:burn_rate:1h
        expr: sum_over_time(loopwatch:burn_rate:5m[1h:1m]) / 60
      - record: loopwatch:burn_rate:6h
        expr: sum_over_time(loopwatch:burn_rate:5m[6h:5m]) / 72
      - record: loopwatch:burn_rate:3d
        expr: sum_over_time(loopwatch:burn_rate:5m[3d:5m]) / 864
      # `up` for each target that has ever answered as an agent, under whatever job name. It reads
      # its own past, so it lasts through an outage and ends when the target is removed.
      - record: loopwatch:agent_up
        expr: |
          up and ignoring (version) (
            loopwatch_agent_build_info or last_over_time(loopwatch:agent_up[1h])
          )

  - name: loopwatch.loops
    rules:
      # Node.js worker threads exist to take the work that blocks, so their lag is no fault. Only
      # LoopwatchWorkerStuck looks at them. In this group, a new worker is known before the alerts run.
      - record: loopwatch:node_worker
        expr: |
          group without (pid, runtime, source) (
            last_over_time(loopwatch_loop_info{runtime="node", loop!="main"}[10m])
          )
      # The age is a duration already, so these two need no `for`. A stall in start-up, or one that
      # the program marked as expected, has no loopwatch_stall_in_progress.
      - alert: LoopwatchLoopStuck
        expr: |
          loopwatch_stall_age_seconds > scalar(loopwatch:threshold:stuck_seconds)
          and ignoring (cause)
          loopwatch_stall_in_progress{cause!~".*_starvation|paused|throttled|cpu_contention"}
          unless loopwatch:node_worker
        labels:
          severity: critical
        annotations:
          summary: An event loop is stuck right now.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} on {{ or $labels.pod $labels.instance }} has
            served nothing for {{ $value | humanizeDuration }}. The agent's log and live page name
            the cause and the line.
          runbook_url: docs/runbook.md#loopwatchloopstuck
      - alert: LoopwatchLoopStarved
        expr: |
          (loopwatch_stall_age_seconds > scalar(loopwatch:threshold:stuck_seconds))
          * ignoring (cause) group_right ()
          loopwatch_stall_in_progress{cause=~".*_starvation"}
          unless ignoring (cause) loopwatch:node_worker
        labels:
          severity: critical
        annotations:
          summary: A chain of promises or nextTick callbacks is starving an event loop right now.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} on {{ or $labels.pod $labels.instance }} has
            served nothing for {{ $value | humanizeDuration }}, because jobs keep queueing more
            jobs ({{ $labels.cause }}).
          runbook_url: docs/runbook.md#loopwatchloopstarved
      # An idle worker of a pool may sleep in Atomics.wait. With a timeout, or under attach, that
      # reads as a stall in a blocking call.
      - alert: LoopwatchWorkerStuck
        expr: |
          loopwatch_stall_age_seconds > scalar(loopwatch:threshold:worker_stuck_seconds)
          and ignoring (cause)
          loopwatch_stall_in_progress{cause!~"syscall|paused|throttled|cpu_contention"}
          and loopwatch:node_worker
        labels:
          severity: warning
        annotations:
          summary: A Node.js worker thread has been at one task for a long time.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} on {{ or $labels.pod $labels.instance }} has
            taken no message for {{ $value | humanizeDuration }}.
          runbook_url: docs/runbook.md#loopwatchworkerstuck
      # Over 30 days, these rates use 2% of the budget in an hour or 5% in six.
      - alert: LoopwatchLagBudgetFastBurn
        expr: |
          (loopwatch:burn_rate:1h > 14.4 and loopwatch:burn_rate:5m > 14.4)
          or (loopwatch:burn_rate:6h > 6 and loopwatch:burn_rate:30m > 6)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A service is fast using up the time in which its lag may be over 100 ms.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} of {{ $labels.job }} lags
            {{ $value | printf "%.1f" }} times as much as its objective allows.
          runbook_url: docs/runbook.md#loopwatchlagbudgetfastburn
      - alert: LoopwatchLagBudgetSlowBurn
        expr: loopwatch:burn_rate:3d > 1 and loopwatch:burn_rate:6h > 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A service is on course to miss its lag objective.
          description: >-
            Over three days, {{ $labels.process }}/{{ $labels.loop }} of {{ $labels.job }} lagged
            {{ $value | printf "%.1f" }} times as much as its objective allows.
          runbook_url: docs/runbook.md#loopwatchlagbudgetslowburn
      # A pause cannot be taken out of a percentile, so one that fills half of the slowest 1%
      # silences the alert.
      - alert: LoopwatchHighLag
        expr: |
          histogram_quantile(0.99, rate(loopwatch_lag_seconds_bucket[5m]))
            > scalar(loopwatch:threshold:lag_p99_seconds)
          unless loopwatch:node_worker
          unless loopwatch:paused:ratio_rate5m > 0.005
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Events wait long for an event loop.
          description: >-
            The p99 lag of {{ $labels.process }}/{{ $labels.loop }} on
            {{ or $labels.pod $labels.instance }} is {{ $value | humanizeDuration }}.
          runbook_url: docs/runbook.md#loopwatchhighlag
      - alert: LoopwatchRecurringStarvation
        expr: |
          rate(loopwatch_stall_seconds_total{cause=~".*_starvation"}[5m])
            > scalar(loopwatch:threshold:starved_ratio)
          unless ignoring (cause) loopwatch:node_worker
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Chains of promises or nextTick callbacks keep starving an event loop.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} on {{ or $labels.pod $labels.instance }} spends
            {{ $value | humanizePercentage }} of its time in {{ $labels.cause }}.
          runbook_url: docs/runbook.md#loopwatchrecurringstarvation
      - alert: LoopwatchLoopSaturated
        expr: |
          rate(loopwatch_busy_seconds_total[5m]) - loopwatch:paused:ratio_rate5m
            > scalar(loopwatch:threshold:busy_ratio)
          unless loopwatch:node_worker
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An event loop has almost no idle time left.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} on {{ or $labels.pod $labels.instance }} is
            busy {{ $value | humanizePercentage }} of the time.
          runbook_url: docs/runbook.md#loopwatchloopsaturated
      - alert: LoopwatchCpuThrottled
        expr: |
          rate(loopwatch_stall_seconds_total{cause="throttled"}[5m])
            > scalar(loopwatch:threshold:denied_cpu_ratio)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A container's CPU limit is stalling an event loop.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} on {{ or $labels.pod $labels.instance }} is
            throttled {{ $value | humanizePercentage }} of the time. The code is not at fault:
            raise or remove the CPU limit.
          runbook_url: docs/runbook.md#loopwatchcputhrottled
      - alert: LoopwatchCpuContention
        expr: |
          rate(loopwatch_stall_seconds_total{cause="cpu_contention"}[5m])
            > scalar(loopwatch:threshold:denied_cpu_ratio)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Other work on the host is stalling an event loop.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} on {{ or $labels.pod $labels.instance }} waits
            for a CPU {{ $value | humanizePercentage }} of the time. The code is not at fault:
            raise the CPU request or move the other work.
          runbook_url: docs/runbook.md#loopwatchcpucontention
      # A pool that is stuck for good completes nothing, so only the age shows it.
      - alert: LoopwatchThreadPoolWait
        expr: |
          (
            loopwatch_threadpool_wait_age_seconds
              > scalar(loopwatch:threshold:threadpool_wait_seconds)
            or histogram_quantile(0.9, rate(loopwatch_threadpool_wait_seconds_bucket[5m]))
              > scalar(loopwatch:threshold:threadpool_wait_seconds)
          )
          unless ignoring (cause) loopwatch_stall_in_progress{cause="paused"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: File, DNS, crypto and zlib work queues for libuv's thread pool.
          description: >-
            In {{ $labels.process }} on {{ or $labels.pod $labels.instance }}, work waits
            {{ $value | humanizeDuration }} for a pool thread.
          runbook_url: docs/runbook.md#loopwatchthreadpoolwait
      - alert: LoopwatchStartupStuck
        expr: |
          loopwatch_stall_age_seconds > scalar(loopwatch:threshold:startup_seconds)
          unless loopwatch_startup_seconds
          unless ignoring (cause) loopwatch_stall_in_progress
        labels:
          severity: warning
        annotations:
          summary: A process has not finished starting.
          description: >-
            {{ $labels.process }}/{{ $labels.loop }} on {{ or $labels.pod $labels.instance }} has
            been starting for {{ $value | humanizeDuration }}.
          runbook_url: docs/runbook.md#loopwatchstartupstuck

  - name: loopwatch.monitoring
    rules:
      - alert: LoopwatchAbsent
        expr: absent(loopwatch:agent_up)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Prometheus knows no loopwatch agent.
          description: No target has answered as an agent, so no event loop is monitored.
          runbook_url: docs/runbook.md#loopwatchabsent
      - alert: LoopwatchAgentDown
        expr: loopwatch:agent_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A loopwatch agent cannot be scraped.
          description: The loops on {{ or $labels.pod $labels.instance }} are not monitored.
          runbook_url: docs/runbook.md#loopwatchagentdown
      - alert: LoopwatchNoLoops
        expr: loopwatch_agent_loops == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A loopwatch agent watches nothing.
          description: No loop has reached the agent on {{ or $labels.pod $labels.instance }}.
          runbook_url: docs/runbook.md#loopwatchnoloops
      - alert: LoopwatchNotAcceptingProbes
        expr: loopwatch_agent_accepting_probes == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A loopwatch agent cannot take new loops.
          description: >-
            The agent on {{ or $labels.pod $labels.instance }} has no socket in its runtime
            directory, so processes that start now are not monitored.
          runbook_url: docs/runbook.md#loopwatchnotacceptingprobes
      - alert: LoopwatchAgentLate
        expr: |
          histogram_quantile(0.9, rate(loopwatch_agent_sentinel_delay_seconds_bucket[5m]))
            > scalar(loopwatch:threshold:agent_delay_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A loopwatch agent is short of CPU.
          description: >-
            The agent on {{ or $labels.pod $labels.instance }} wakes
            {{ $value | humanizeDuration }} late, so it misses the causes and stacks of short stalls.
          runbook_url: docs/runbook.md#loopwatchagentlate
      - alert: LoopwatchConfigReloadFailed
        expr: loopwatch_agent_config_last_reload_successful == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A loopwatch agent refused its new configuration.
          description: >-
            The agent on {{ or $labels.pod $labels.instance }} keeps its previous settings. Its log
            names the line at fault.
          runbook_url: docs/runbook.md#loopwatchconfigreloadfailed
      - alert: LoopwatchCaptureUnavailable
        expr: loopwatch_agent_capture_unavailable > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: A loopwatch agent cannot gather some evidence.
          description: >-
            On {{ or $labels.pod $labels.instance }}, {{ $value }} loops lack {{ $labels.route }},
            so their stalls may have no cause or line.
          runbook_url: docs/runbook.md#loopwatchcaptureunavailable
      - alert: LoopwatchDropping
        expr: rate(loopwatch_agent_dropped_total[10m]) > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: A loopwatch agent keeps reaching one of its caps.
          description: >-
            The agent on {{ or $labels.pod $labels.instance }} keeps dropping {{ $labels.what }}.
          runbook_url: docs/runbook.md#loopwatchdropping
