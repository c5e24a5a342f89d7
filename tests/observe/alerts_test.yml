# For `promtool test rules`. Each alert fires for the agent "sick" and for no other.
rule_files: [../../examples/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ai_sdk_runs_total{agent="sick",status="failed"}', values: 0+1x30}
      - {series: 'ai_sdk_runs_total{agent="sick",status="completed"}', values: 0+3x30}
      - {series: 'ai_sdk_runs_total{agent="sick",status="paused"}', values: 0+50x30}
      - {series: 'ai_sdk_runs_total{agent="busy",status="failed"}', values: 0+1x30}
      - {series: 'ai_sdk_runs_total{agent="busy",status="completed"}', values: 0+50x30}
      - {series: 'ai_sdk_runs_total{agent="quiet",status="failed"}', values: 0x12 1x18}
    alert_rule_test:
      - {eval_time: 4m, alertname: AgentRunsFailing}
      - eval_time: 20m
        alertname: AgentRunsFailing
        exp_alerts:
          - exp_labels: {agent: sick, severity: critical}
            exp_annotations: {summary: "Runs of sick fail: check its provider, store and timeouts."}

  - interval: 1m
    input_series:
      - {series: 'ai_sdk_runs_total{agent="sick",status="stalled"}', values: 0+1x30}
      - {series: 'ai_sdk_runs_total{agent="sick",status="low_confidence"}', values: 0+1x30}
      - {series: 'ai_sdk_runs_total{agent="sick",status="completed"}', values: 0+3x30}
      - {series: 'ai_sdk_runs_total{agent="busy",status="stalled"}', values: 0+1x30}
      - {series: 'ai_sdk_runs_total{agent="busy",status="completed"}', values: 0+9x30}
      - {series: 'ai_sdk_runs_total{agent="quiet",status="stalled"}', values: 0x5 2x25}
    alert_rule_test:
      - eval_time: 25m
        alertname: AgentNotSolvingTasks
        exp_alerts:
          - exp_labels: {agent: sick, severity: warning}
            exp_annotations: {summary: "sick gives up on many tasks: read its runs in the viewer."}

  - interval: 1m
    input_series:
      - {series: 'ai_sdk_tool_calls_total{agent="sick",tool="search"}', values: 0+4x30}
      - {series: 'ai_sdk_tool_errors_total{agent="sick",tool="search",kind="failed"}', values: 0+3x30}
      - {series: 'ai_sdk_tool_calls_total{agent="strict",tool="pay"}', values: 0+4x30}
      - {series: 'ai_sdk_tool_errors_total{agent="strict",tool="pay",kind="refused"}', values: 0+4x30}
      - {series: 'ai_sdk_warnings_total{agent="sick"}', values: 0+1x30}
      - {series: 'ai_sdk_warnings_total{agent="quiet"}', values: 0x12 1x18}
      - {series: 'ai_sdk_cost_dollars_total{agent="sick",model="a"}', values: 0+0.4x30}
      - {series: 'ai_sdk_cost_dollars_total{agent="sick",model="b"}', values: 0+0.4x30}
      - {series: 'ai_sdk_cost_dollars_total{agent="quiet",model="a"}', values: 0+0.1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: AgentToolFailing
        exp_alerts:
          - exp_labels: {agent: sick, tool: search, severity: warning}
            exp_annotations: {summary: Most calls of search by sick fail.}
      - eval_time: 20m
        alertname: AgentDegraded
        exp_alerts:
          - exp_labels: {agent: sick, severity: warning}
            exp_annotations: {summary: "sick answers with warnings: check its memory and its judge."}
      - eval_time: 20m
        alertname: AgentSpendingFast
        exp_alerts:
          - exp_labels: {agent: sick, severity: warning}
            exp_annotations: {summary: sick spent more than $10 in the last hour.}
