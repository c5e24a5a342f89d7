# Each ratio also asks for a least count, so that one bad run on a quiet day wakes nobody.
groups:
  - name: ai_sdk
    rules:
      - alert: AgentRunsFailing
        expr: |
          sum by (agent) (increase(ai_sdk_runs_total{status="failed"}[10m]))
            / sum by (agent) (increase(ai_sdk_runs_total{status!~"paused|cancelled"}[10m])) > 0.1
          and sum by (agent) (increase(ai_sdk_runs_total{status="failed"}[10m])) >= 3
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Runs of {{ $labels.agent }} fail: check its provider, store and timeouts."

      - alert: AgentNotSolvingTasks
        expr: |
          sum by (agent) (increase(ai_sdk_runs_total{status=~"low_confidence|max_iterations|stalled|budget_exceeded"}[30m]))
            / sum by (agent) (increase(ai_sdk_runs_total{status!~"paused|cancelled|failed"}[30m])) > 0.3
          and sum by (agent) (increase(ai_sdk_runs_total{status!~"paused|cancelled|failed"}[30m])) >= 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} gives up on many tasks: read its runs in the viewer."

      - alert: AgentToolFailing
        expr: |
          sum by (agent, tool) (increase(ai_sdk_tool_errors_total{kind="failed"}[10m]))
            / sum by (agent, tool) (increase(ai_sdk_tool_calls_total[10m])) > 0.5
          and sum by (agent, tool) (increase(ai_sdk_tool_calls_total[10m])) >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most calls of {{ $labels.tool }} by {{ $labels.agent }} fail."

      - alert: AgentDegraded
        expr: sum by (agent) (increase(ai_sdk_warnings_total[10m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} answers with warnings: check its memory and its judge."

      - alert: AgentSpendingFast
        expr: sum by (agent) (increase(ai_sdk_cost_dollars_total[1h])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} spent more than $10 in the last hour."
