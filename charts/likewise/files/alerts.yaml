groups:
  - name: likewise
    rules:
      - alert: LikewiseWrongHitsOverBudget
        expr: max by (namespace) (likewise_pools_stopped) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Audits in {{ $labels.namespace }} found more wrong hits than the budget allows.
          description: Hits by meaning have stopped there. `likewise report` names the tenant, rule and model.
      # Only proved rewordings count: a Learned classifier rightly gives few answers to many prompts.
      - alert: LikewiseAnswerDiversityCollapsed
        expr: |
          max by (namespace) (
            likewise_distinct_prompts{reason="similar"} / likewise_distinct_answers{reason="similar"}
          ) > 50
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 50 different prompts get each cached answer in {{ $labels.namespace }}.
          description: Give a hit's Likewise-Entry header to `likewise inspect`, and see whether the answer fits.
      - alert: LikewiseBreakerOpen
        # A breaker closes only on a request, so an idle sidecar's stays open after the fault is gone.
        expr: |
          count by (namespace, dependency) (
            likewise_breaker_open == 1 and increase(likewise_dependency_failures_total[5m]) > 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Sidecars in {{ $labels.namespace }} skip the {{ $labels.dependency }}.
          description: It fails or is slower than lookupTimeout. Requests go to the provider meanwhile.
      - alert: LikewiseSidecarsStale
        expr: |
          count by (namespace) (likewise_policy_generation == 0)
            or sum by (namespace) (likewise_operator_stale_sidecars) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Sidecars have no policy, or not the latest one ({{ $labels.namespace }}).
          description: See `kubectl get semanticcachepolicies -A`, and whether the pods can reach the operator.
      - alert: LikewiseEmbedderSaturated
        expr: |
          sum by (namespace) (rate(likewise_embedder_refusals_total{lane="lookup"}[2m])) > 0
            or
          sum by (namespace) (rate(likewise_embedder_batch_duration_seconds_sum{lane="lookup"}[2m]))
            / sum by (namespace) (max by (namespace, instance) (likewise_embedder_workers{lane="lookup"})) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The embedder in {{ $labels.namespace }} cannot keep up with lookups.
          description: Raise embedder.autoscaling.maxReplicas or embedder.replicas, or use a GPU.
