site_name: ai_sdk
site_description: Agents that check their own work and get better with use.
theme:
  font: false
  features: [navigation.sections, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences
nav:
  - Start:
      - index.md
      - install.md
      - porting.md
  - Build:
      - agents.md
      - per-run.md
      - conversations.md
      - people.md
      - tools.md
      - code-mode.md
      - toolkits.md
      - knowledge.md
      - models.md
      - protocols.md
      - events.md
      - plans.md
      - mcp.md
      - images.md
  - Check and learn:
      - reflection.md
      - checks.md
      - audit.md
      - memory.md
      - learning.md
      - memory-storage.md
      - tuning.md
      - evals.md
      - testing.md
  - Run:
      - production.md
      - sessions.md
      - stores.md
      - context.md
      - safety.md
      - cli.md
      - serving.md
      - cluster.md
  - Inspect:
      - viewer.md
      - observability.md
      - troubleshooting.md
  - Measurements:
      - results.md
      - speed.md
  - Look up:
      - reference.md
      - limits.md
      - architecture.md
