# Written by `python -m likewise_operator.crds`; edit the models that it reads.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cacheinvalidations.likewise.dev
spec:
  group: likewise.dev
  names:
    categories:
    - likewise
    kind: CacheInvalidation
    plural: cacheinvalidations
    shortNames:
    - cinv
    singular: cacheinvalidation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Complete")].status
      name: Complete
      type: string
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .status.removed
      name: Removed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Complete")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Invalidates entries of one policy, once, and reports what it removed.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Picks the entries that fit every field given. With `policy` alone, all of its entries.
            properties:
              endUser:
                description: Entries stored by this end user or session, as the request's body or a header named
                  it.
                maxLength: 4096
                minLength: 1
                type: string
              entry:
                description: The entry with this id, from a hit's `Likewise-Entry` header.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: an entry's id is the UUID in a hit's Likewise-Entry header
                  rule: self.matches(r'^\s*[0-9A-Fa-f]{8}(-?[0-9A-Fa-f]{4}){3}-?[0-9A-Fa-f]{12}\s*$')
              policy:
                description: The name of a SemanticCachePolicy in the same namespace.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: retype this without the curly quotes, spaces or unseen characters at its ends
                  rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\p{Cf}]$')"
              tags:
                description: Entries with any of these tags.
                items:
                  maxLength: 128
                  pattern: ^[^,\s\v\x85\p{Z}]([^,]*[^,\s\v\x85\p{Z}])?$
                  type: string
                  x-kubernetes-validations:
                  - message: retype this without the curly quotes, spaces or unseen characters at its ends
                    rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\p{Cf}]$')"
                maxItems: 32
                type: array
              tenant:
                description: Entries of this tenant.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: retype this without the curly quotes, spaces or unseen characters at its ends
                  rule: "!self.matches(r'^[\u201C\u201D\u201E\u2018\u2019\\pZ\\p{Cc}\\p{Cf}]|[\\pZ\\p{Cc}\\p{Cf}]$')"
              varyBy:
                additionalProperties:
                  maxLength: 4096
                  minLength: 1
                  type: string
                description: Entries stored with these values of the policy's `scope.varyBy` headers.
                maxProperties: 16
                type: object
                x-kubernetes-validations:
                - message: a header is given twice, in two letter cases; keep one
                  rule: self.all(a, self.exists_one(b, a.lowerAscii() == b.lowerAscii()))
                - message: each key must match ^[A-Za-z0-9_-]+$ and have at most 128 characters
                  rule: self.all(key, size(key) <= 128 && key.matches(r'^[A-Za-z0-9_-]+$'))
            required:
            - policy
            type: object
            x-kubernetes-validations:
            - message: an invalidation happens once; create another
              rule: self == oldSelf
          status:
            description: What the operator has observed.
            properties:
              conditions:
                description: '`Complete` turns true once the invalidation is durable. Sidecars obey it within a
                  second.'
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
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
              removed:
                description: How many stored entries were removed. Absent while unknown.
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
