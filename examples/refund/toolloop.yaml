# Refunds in three tiers, with no parent workflow. The activity is in ./billing.
model: {provider: openai-chat, name: qwen3, base_url: "http://127.0.0.1:11434/v1"}
approvers: {keys: ./allowed_signers, groups: {finance: [ana@corp.example, bo@corp.example, cy@corp.example]}}
tools:
  refund:
    type: activity
    task_queue: billing
    schema: {type: object, properties: {order: {type: string}, cents: {type: integer, minimum: 1}}, required: [order, cents], additionalProperties: false}
    with_proof: true
    rules:
      - {when: "args.cents <= 5000", then: allow}
      - {when: "args.cents <= 100000", then: ask, approvers: finance, exclude_requester: true}
      - {when: "true", then: ask, approvers: finance, exclude_requester: true, quorum: 2}
