# Written by `python -m likewise_operator.crds`; edit the models that it reads.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: semanticcachepolicies.likewise.dev
spec:
  group: likewise.dev
  names:
    categories:
    - likewise
    kind: SemanticCachePolicy
    plural: semanticcachepolicies
    shortNames:
    - scp
    singular: semanticcachepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.pods.matching
      name: Pods
      type: integer
    - jsonPath: .status.sidecars.connected
      name: Sidecars
      type: integer
    - jsonPath: .status.hitRate
      name: Hit-Rate
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.sidecars.current
      name: Current
      priority: 1
      type: integer
    - jsonPath: .status.pods.withoutSidecar
      name: No-Sidecar
      priority: 1
      type: integer
    - jsonPath: .status.pods.idle
      name: Idle
      priority: 1
      type: integer
    - jsonPath: .status.lastInvalidation.time
      name: Invalidated
      priority: 1
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Gives the pods that it selects a sidecar that caches their LLM calls.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which pods are cached, and how.
            properties:
              bypass:
                default:
                  personalData: true
                  temperatureAbove: 1
                  timeSensitive: true
                  toolCalls: true
                description: What is never cached.
                properties:
                  patterns:
                    description: Relay a request when one of these regular expressions is found in the user's last
                      turn.
                    items:
                      maxLength: 1024
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  personalData:
                    default: true
                    description: Relay questions that hold personal data. Those that hold a secret are always relayed.
                    type: boolean
                  temperatureAbove:
                    default: 1
                    description: Relay requests that set a higher temperature, since they ask for answers that vary.
                    minimum: 0
                    type: number
                  timeSensitive:
                    default: true
                    description: Relay questions about the present moment.
                    type: boolean
                  toolCalls:
                    default: true
                    description: Store no reply that calls a tool. If false, identical requests get it replayed.
                    type: boolean
                type: object
              hourlyCost:
                description: What running the cache for this policy costs, in US dollars an hour. With it, savings
                  are net.
                maximum: 1000000
                minimum: 0
                type: number
              invalidateOn:
                description: Events in a cluster that invalidate entries. Not used on one machine.
                items:
                  properties:
                    cloudEvent:
                      description: The type of a CloudEvent that invalidates.
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: retype this without the curly quotes, spaces or unseen characters at its ends
                        rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                          p{Cf}]$')"
                    configMap:
                      description: A ConfigMap in the policy's namespace. A change of its data invalidates.
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: retype this without the curly quotes, spaces or unseen characters at its ends
                        rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                          p{Cf}]$')"
                    rollout:
                      description: A Deployment in the policy's namespace. A change of its pod template invalidates.
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: retype this without the curly quotes, spaces or unseen characters at its ends
                        rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                          p{Cf}]$')"
                    settle:
                      description: How long nothing affected is stored after the event. For a ConfigMap 2m, since
                        mounted files lag.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: write a duration above zero with its unit, such as 200ms, 90s, 1h30m or 7d
                        rule: self.matches('^(([0-9]{1,6})(ms|s|m|h|d))+$') && self.matches('[1-9]')
                    tags:
                      description: Invalidate only entries with one of these tags. Without tags, all of the policy's
                        entries.
                      items:
                        maxLength: 128
                        pattern: ^[^,\s\v\x85\p{Z}]([^,]*[^,\s\v\x85\p{Z}])?$
                        type: string
                        x-kubernetes-validations:
                        - message: retype this without the curly quotes, spaces or unseen characters at its ends
                          rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                            p{Cf}]$')"
                      maxItems: 32
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of `configMap`, `rollout` and `cloudEvent`
                    rule: '[has(self.configMap), has(self.rollout), has(self.cloudEvent)].exists_one(given, given)'
                maxItems: 32
                type: array
              judge:
                description: An LLM that compares prose in audits, and verifies questions where `verifiers` says
                  so.
                properties:
                  apiKeySecret:
                    description: What injection fills `LIKEWISE_JUDGE_API_KEY` from. On one machine, set that variable.
                    properties:
                      key:
                        description: The key in its data.
                        maxLength: 253
                        pattern: ^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$
                        type: string
                      name:
                        description: A Secret in the policy's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    - key
                    type: object
                  model:
                    description: The model to ask.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: retype this without the curly quotes, spaces or unseen characters at its ends
                      rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                        p{Cf}]$')"
                  timeout:
                    description: The longest that the judge may delay a request, on top of `lookupTimeout`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration above zero with its unit, such as 200ms, 90s, 1h30m or 7d
                      rule: self.matches('^(([0-9]{1,6})(ms|s|m|h|d))+$') && self.matches('[1-9]')
                  url:
                    description: The base URL of an OpenAI-compatible API. It is sent questions and answers.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: 'write a full URL, such as https://api.openai.com/v1, and leave out the user, password,
                        query and fragment: the app sends its own'
                      rule: self.matches(r'^(?i:https?)://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/([A-Za-z0-9._~!$&()*+,;=:@/-]|%[0-9A-Fa-f]{2})*)?$')
                        && isURL(self)
                required:
                - url
                - model
                type: object
              lookupTimeout:
                default: 500ms
                description: The longest that the index and the models together may delay a request.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a duration above zero with its unit, such as 200ms, 90s, 1h30m or 7d
                  rule: self.matches('^(([0-9]{1,6})(ms|s|m|h|d))+$') && self.matches('[1-9]')
              match:
                default:
                  auditRate: 0.02
                  errorBudget: 0.01
                  minEntailment: 0.6
                  minSimilarity: 0.5
                  question: {}
                  strategy: Verified
                description: When another wording may reuse an answer.
                properties:
                  auditRate:
                    default: 0.02
                    description: The share of similar hits that go upstream instead, to measure the errors.
                    maximum: 1
                    minimum: 0
                    type: number
                  errorBudget:
                    default: 0.01
                    description: The share of similar hits that may be wrong.
                    exclusiveMinimum: true
                    maximum: 0.5
                    minimum: 0
                    type: number
                  minEntailment:
                    default: 0.6
                    description: The probability with which each question must entail the other. Higher is stricter.
                    maximum: 1
                    minimum: 0.5
                    type: number
                    x-kubernetes-validations:
                    - message: give at least 0.5
                      rule: self >= 0.5
                  minSimilarity:
                    default: 0.5
                    description: The cosine similarity that makes a stored question a candidate. Higher is stricter.
                    maximum: 1
                    minimum: 0.3
                    type: number
                    x-kubernetes-validations:
                    - message: give at least 0.3
                      rule: self >= 0.3
                  neverLearned:
                    description: Answers that `Learned` never serves, such as a rare `fraud` label, alone or as
                      a value in JSON.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: retype this without the curly quotes, spaces or unseen characters at its ends
                        rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                          p{Cf}]$')"
                    maxItems: 64
                    type: array
                  question:
                    default: {}
                    description: Where the question is in the user's last turn. By default the common layouts are
                      recognised.
                    properties:
                      jsonPath:
                        description: The string that holds the question in a message that is JSON, such as `$.input.query`.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: write a path to one string, such as $.input.query, $.turns[-1].text or $['user
                            input']
                          rule: self.matches(r'''^\$(\.([^.\[\]*'" ]+)|\['([^']*)'\]|\[(-?[0-9]{1,6})\])+$''')
                      pattern:
                        description: A regular expression that is found once in the message, with a group named
                          `question`.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: 'mark the question with a group, as in Q: (?P<question>.+)'
                          rule: self.contains('(?P<question>')
                    type: object
                    x-kubernetes-validations:
                    - message: give `jsonPath` or `pattern`, not both
                      rule: '!has(self.jsonPath) || !has(self.pattern)'
                  strategy:
                    default: Verified
                    description: '`Exact` serves identical requests. `Verified` adds proven rewordings; `Learned`
                      adds sure guesses.'
                    enum:
                    - Exact
                    - Verified
                    - Learned
                    type: string
                type: object
              maxEntries:
                default: 50000
                description: Each tenant's quota. The sweeper removes the oldest entries beyond it.
                maximum: 100000000
                minimum: 1
                type: integer
              mode:
                default: Serve
                description: '`Shadow` looks up and stores but never serves. `Disabled` only relays.'
                enum:
                - Serve
                - Shadow
                - Disabled
                type: string
              prices:
                description: Prices for the ledger, before the built-in ones. The first that matches wins.
                items:
                  properties:
                    cacheRead:
                      description: For a million read from the provider's cache. Without it, calls that read some
                        have no price.
                      maximum: 1000000
                      minimum: 0
                      type: number
                    cacheWrite:
                      description: For a million written to it, likewise.
                      maximum: 1000000
                      minimum: 0
                      type: number
                    cacheWriteLong:
                      description: For a million written to it for an hour, likewise.
                      maximum: 1000000
                      minimum: 0
                      type: number
                    input:
                      description: US dollars for a million input tokens.
                      maximum: 1000000
                      minimum: 0
                      type: number
                    model:
                      description: The request's model. `*` stands for any text and `?` for one character.
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: retype this without the curly quotes, spaces or unseen characters at its ends
                        rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                          p{Cf}]$')"
                    output:
                      description: For a million output tokens.
                      maximum: 1000000
                      minimum: 0
                      type: number
                    upstream:
                      description: The upstream at which the price holds. Without it, all.
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      type: string
                  required:
                  - model
                  - input
                  - output
                  type: object
                maxItems: 64
                type: array
              rules:
                description: Overrides by category. The first rule that matches wins.
                items:
                  properties:
                    match:
                      description: Replaces those fields of the policy's `match` that it names.
                      properties:
                        auditRate:
                          description: The share of similar hits that go upstream instead, to measure the errors.
                          maximum: 1
                          minimum: 0
                          type: number
                        errorBudget:
                          description: The share of similar hits that may be wrong.
                          exclusiveMinimum: true
                          maximum: 0.5
                          minimum: 0
                          type: number
                        minEntailment:
                          description: The probability with which each question must entail the other. Higher is
                            stricter.
                          maximum: 1
                          minimum: 0.5
                          type: number
                          x-kubernetes-validations:
                          - message: give at least 0.5
                            rule: self >= 0.5
                        minSimilarity:
                          description: The cosine similarity that makes a stored question a candidate. Higher is
                            stricter.
                          maximum: 1
                          minimum: 0.3
                          type: number
                          x-kubernetes-validations:
                          - message: give at least 0.3
                            rule: self >= 0.3
                        neverLearned:
                          description: Answers that `Learned` never serves, such as a rare `fraud` label, alone
                            or as a value in JSON.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: retype this without the curly quotes, spaces or unseen characters at its
                                ends
                              rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\\
                                p{Cc}\\p{Cf}]$')"
                          maxItems: 64
                          type: array
                        question:
                          description: Where the question is in the user's last turn. By default the common layouts
                            are recognised.
                          properties:
                            jsonPath:
                              description: The string that holds the question in a message that is JSON, such as
                                `$.input.query`.
                              maxLength: 256
                              type: string
                              x-kubernetes-validations:
                              - message: write a path to one string, such as $.input.query, $.turns[-1].text or
                                  $['user input']
                                rule: self.matches(r'''^\$(\.([^.\[\]*'" ]+)|\['([^']*)'\]|\[(-?[0-9]{1,6})\])+$''')
                            pattern:
                              description: A regular expression that is found once in the message, with a group
                                named `question`.
                              maxLength: 1024
                              type: string
                              x-kubernetes-validations:
                              - message: 'mark the question with a group, as in Q: (?P<question>.+)'
                                rule: self.contains('(?P<question>')
                          type: object
                          x-kubernetes-validations:
                          - message: give `jsonPath` or `pattern`, not both
                            rule: '!has(self.jsonPath) || !has(self.pattern)'
                        strategy:
                          description: '`Exact` serves identical requests. `Verified` adds proven rewordings; `Learned`
                            adds sure guesses.'
                          enum:
                          - Exact
                          - Verified
                          - Learned
                          type: string
                      type: object
                    mode:
                      description: Replaces the policy's mode, unless that is stricter.
                      enum:
                      - Serve
                      - Shadow
                      - Disabled
                      type: string
                    name:
                      description: The name of the category.
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      type: string
                    tags:
                      description: Tags for the entries, by which they can be invalidated.
                      items:
                        maxLength: 128
                        pattern: ^[^,\s\v\x85\p{Z}]([^,]*[^,\s\v\x85\p{Z}])?$
                        type: string
                        x-kubernetes-validations:
                        - message: retype this without the curly quotes, spaces or unseen characters at its ends
                          rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                            p{Cf}]$')"
                      maxItems: 32
                      type: array
                    ttl:
                      description: Replaces the policy's TTL.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: write a duration above zero with its unit, such as 200ms, 90s, 1h30m or 7d
                        rule: self.matches('^(([0-9]{1,6})(ms|s|m|h|d))+$') && self.matches('[1-9]')
                    when:
                      description: The requests that the rule covers.
                      properties:
                        header:
                          additionalProperties:
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: retype this without the curly quotes, spaces or unseen characters at its
                                ends
                              rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\\
                                p{Cc}\\p{Cf}]$')"
                          description: Headers that must all be present with these values.
                          maxProperties: 16
                          type: object
                          x-kubernetes-validations:
                          - message: a header is given twice, in two letter cases; keep one
                            rule: self.all(a, self.exists_one(b, a.lowerAscii() == b.lowerAscii()))
                          - message: each key must match ^[A-Za-z0-9_-]+$ and have at most 128 characters
                            rule: self.all(key, size(key) <= 128 && key.matches(r'^[A-Za-z0-9_-]+$'))
                        model:
                          description: The request's model. `*` stands for any text and `?` for one character.
                          maxLength: 253
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: retype this without the curly quotes, spaces or unseen characters at its ends
                            rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                              p{Cf}]$')"
                      type: object
                      x-kubernetes-validations:
                      - message: give `model`, `header` or both
                        rule: has(self.model) || has(self.header) && size(self.header) > 0
                  required:
                  - name
                  - when
                  type: object
                maxItems: 64
                type: array
              scope:
                default: {}
                description: Who shares answers within a tenant.
                properties:
                  shareAcross:
                    description: Who may share answers within a tenant. By default no two credentials or end users
                      do.
                    items:
                      enum:
                      - Credentials
                      - EndUsers
                      type: string
                    maxItems: 2
                    type: array
                  varyBy:
                    description: Headers whose values keep answers apart. A request that lacks one is relayed.
                    items:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9_-]+$
                      type: string
                    maxItems: 16
                    type: array
                type: object
              selector:
                description: The pods that get a sidecar. Not used on one machine.
                properties:
                  matchExpressions:
                    description: Requirements that a pod's labels must meet.
                    items:
                      properties:
                        key:
                          description: The label's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: retype this without the curly quotes, spaces or unseen characters at its ends
                            rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                              p{Cf}]$')"
                        operator:
                          description: How the label relates to `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values for `In` and `NotIn`.
                          items:
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: retype this without the curly quotes, spaces or unseen characters at its
                                ends
                              rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\\
                                p{Cc}\\p{Cf}]$')"
                          maxItems: 64
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need `values`; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 64
                    type: array
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: retype this without the curly quotes, spaces or unseen characters at its ends
                        rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                          p{Cf}]$')"
                    description: Labels that a pod must have.
                    maxProperties: 64
                    type: object
                type: object
              shadowSample:
                default: 0
                description: How many would-be hits each sidecar keeps in memory under `Shadow`, for `likewise sample`.
                maximum: 1000
                minimum: 0
                type: integer
              tenant:
                default:
                  from: Namespace
                description: How requests are sorted into tenants.
                properties:
                  allowed:
                    description: The tenants that are cached. Any other is relayed. Put many customers in `scope.varyBy`.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: retype this without the curly quotes, spaces or unseen characters at its ends
                        rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                          p{Cf}]$')"
                    maxItems: 64
                    type: array
                  from:
                    default: Namespace
                    description: Where the tenant's name comes from. Each tenant has a collection of its own.
                    enum:
                    - Namespace
                    - PodLabel
                    - Header
                    type: string
                  key:
                    description: The name of the header or the pod label.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: retype this without the curly quotes, spaces or unseen characters at its ends
                      rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                        p{Cf}]$')"
                type: object
                x-kubernetes-validations:
                - message: set `from` to Header or PodLabel, or remove `key` and `allowed`
                  rule: self.from != 'Namespace' || !has(self.key) && (!has(self.allowed) || size(self.allowed)
                    == 0)
                - message: Header and PodLabel need `key` and at least one tenant in `allowed`
                  rule: self.from == 'Namespace' || has(self.key) && has(self.allowed) && size(self.allowed) > 0
              ttl:
                default: 1h
                description: How long an answer is served, from when it was asked for. A hit does not renew it.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a duration above zero with its unit, such as 200ms, 90s, 1h30m or 7d
                  rule: self.matches('^(([0-9]{1,6})(ms|s|m|h|d))+$') && self.matches('[1-9]')
              upstreams:
                description: The LLM providers behind the proxy.
                items:
                  properties:
                    api:
                      default: OpenAI
                      description: The API that the server speaks. `OpenAI` also fits vLLM, Ollama and DeepSeek.
                      enum:
                      - OpenAI
                      - AzureOpenAI
                      - Anthropic
                      - Gemini
                      type: string
                    env:
                      description: Variables that injection points at this upstream's route, replacing any value
                        of the app's own.
                      items:
                        maxLength: 128
                        pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$
                        type: string
                      maxItems: 8
                      type: array
                    name:
                      description: 'The first segment of the proxy''s path: `/<name>/x` goes to `<url>/x`.'
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      type: string
                    url:
                      description: The base URL that the app's SDK would otherwise use.
                      maxLength: 2048
                      type: string
                      x-kubernetes-validations:
                      - message: 'write a full URL, such as https://api.openai.com/v1, and leave out the user, password,
                          query and fragment: the app sends its own'
                        rule: self.matches(r'^(?i:https?)://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/([A-Za-z0-9._~!$&()*+,;=:@/-]|%[0-9A-Fa-f]{2})*)?$')
                          && isURL(self)
                  required:
                  - name
                  - url
                  type: object
                maxItems: 16
                minItems: 1
                type: array
              verifiers:
                description: Replacements for the built-in verifier, by language.
                items:
                  properties:
                    judge:
                      default: false
                      description: Ask the policy's `judge`. With neither this nor `model`, the languages keep the
                        built-in checks.
                      type: boolean
                    languages:
                      description: ISO 639-1 codes, or `*` for every language that no other verifier names.
                      items:
                        maxLength: 2
                        pattern: ^([a-z]{2}|\*)$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                    model:
                      description: An entailment model that the embedder was started with.
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: retype this without the curly quotes, spaces or unseen characters at its ends
                        rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\\
                          p{Cf}]$')"
                  required:
                  - languages
                  type: object
                  x-kubernetes-validations:
                  - message: 'give `model` or `judge: true`, not both'
                    rule: '!has(self.model) || !has(self.judge) || !self.judge'
                maxItems: 16
                type: array
            required:
            - upstreams
            - selector
            type: object
            x-kubernetes-validations:
            - message: two upstreams have the same name; rename one
              rule: self.upstreams.all(a, self.upstreams.exists_one(b, a.name == b.name))
            - message: two rules have the same name; rename one
              rule: '!has(self.rules) || self.rules.all(a, self.rules.exists_one(b, a.name == b.name))'
            - message: two upstreams name the same variable in `env`; keep one
              rule: self.upstreams.all(a, !has(a.env) || a.env.all(name, self.upstreams.exists_one(b, has(b.env)
                && name in b.env)))
            - message: 'a verifier has `judge: true`; add `judge` with its `url` and `model`'
              rule: has(self.judge) || !has(self.verifiers) || self.verifiers.all(a, !has(a.judge) || !a.judge)
            - message: two verifiers name the same language; keep one
              rule: '!has(self.verifiers) || self.verifiers.all(a, a.languages.all(code, self.verifiers.exists_one(b,
                code in b.languages)))'
          status:
            description: What the operator has observed.
            properties:
              books:
                description: 'For `likewise report`: the sidecars'' requests, tokens and money, summed.'
                type: string
              conditions:
                description: The policy's health.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, as a sentence.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that the condition describes.
                      type: integer
                    reason:
                      description: The cause, as a stable word.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    type:
                      description: The aspect that the condition reports on.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              hitRate:
                description: The share of the last 15 minutes' requests that were served from the cache. Absent
                  while unknown.
                type: string
              lastInvalidation:
                description: The latest invalidation.
                properties:
                  source:
                    description: What caused it.
                    type: string
                  time:
                    description: When it was recorded.
                    format: date-time
                    type: string
                required:
                - time
                - source
                type: object
              log:
                description: 'For the operator: the invalidation log.'
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
              pods:
                description: The pods that the policy selects.
                properties:
                  idle:
                    description: Matching pods whose sidecar has had no request since it last connected.
                    type: integer
                  matching:
                    description: Pods that the selector picks, less those that opt out, end, or belong to an older
                      policy.
                    type: integer
                  withoutSidecar:
                    description: Matching pods that have no sidecar. Restart them, or read their Events for the
                      reason.
                    type: integer
                type: object
              pools:
                description: 'For the operator: the error statistics, and what `Learned` has learned.'
                type: string
              replicas:
                additionalProperties:
                  properties:
                    connected:
                      description: Sidecars that follow this policy now.
                      type: integer
                    current:
                      description: Those among them that have applied its latest generation.
                      type: integer
                    generation:
                      description: The generation that `current` refers to.
                      type: integer
                    hits:
                      description: Recent requests that were served from the cache.
                      type: integer
                    idle:
                      description: Sidecars that have had no request.
                      type: integer
                    requests:
                      description: Recent requests on the routes that can be cached.
                      type: integer
                    shadow:
                      description: Recent requests that `Shadow` would have served.
                      type: integer
                    time:
                      description: When the replica wrote this.
                      format: date-time
                      type: string
                  required:
                  - generation
                  - idle
                  - hits
                  - requests
                  - time
                  type: object
                description: 'For the operator: each replica''s counts.'
                type: object
              sidecars:
                description: The sidecars that follow the policy.
                properties:
                  connected:
                    description: Sidecars that follow this policy now.
                    type: integer
                  current:
                    description: Those among them that have applied its latest generation.
                    type: integer
                type: object
              tenants:
                description: The tenants that have a place within the cap on collections, and keep it.
                items:
                  type: string
                type: array
              triggers:
                additionalProperties:
                  type: string
                description: 'For the operator: what it last saw of each trigger.'
                type: object
              wouldHitRate:
                description: The share of those requests that `Shadow` would have served.
                type: string
              wrongHits:
                description: What audits and `Shadow` have found of the hits by meaning.
                properties:
                  high:
                    description: The upper end of its 95% interval, which allows for every unknown one being wrong.
                    type: string
                  low:
                    description: The lower end of its 95% interval.
                    type: string
                  rate:
                    description: The share of wrong answers among the checked hits that could be judged. Absent
                      while unknown.
                    type: string
                  right:
                    description: Checked hits whose answer agreed with the provider's.
                    type: integer
                  stoppedPools:
                    description: Pools that serve no hits by meaning, because they are over the error budget.
                    type: integer
                  unknown:
                    description: Checked hits of which that could not be told.
                    type: integer
                  wrong:
                    description: Checked hits whose answer did not.
                    type: integer
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
