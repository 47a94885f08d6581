config: penstock.yaml

x-samples:
  chat: &chat {method: POST, path: /v1/chat/completions, user_id: alice}
  short: &short
    headers: {Content-Type: application/json}
    body: '{"choices": [], "usage": {"total_tokens": 100}}'
  long: &long
    headers: {Content-Type: text/event-stream}
    body: |+
      data: {"choices": [{"delta": {"content": "Once"}}], "usage": null}

      data: {"choices": [], "usage": {"total_tokens": 90000}}

      data: [DONE]

  slow: &slow {takes: 40s}

tests:
  - name: short answers cost what they used, not the reserve
    steps:
      - {request: *chat, response: *short, repeat: 100, expect: {outcome: passed}}

  - name: a long stream is delivered, and its debt is paid off by waiting
    steps:
      - {request: *chat, response: *long, expect: {outcome: passed}}
      - {request: *chat, expect: {outcome: limited, rule: tokens-per-minute, retry_after: 34}}
      - {request: {<<: *chat, user_id: bob}, expect: {outcome: passed}}
      - {request: {path: /v1/models, user_id: alice}, expect: {outcome: passed}}
      - {at: 34s, request: *chat, expect: {outcome: passed}}

  - name: an answer with no count costs the reserve
    steps:
      - {request: *chat, repeat: 15, expect: {outcome: passed}}
      - {request: *chat, expect: {outcome: limited, rule: tokens-per-minute}}

  - name: an error from the model's server costs no tokens
    steps:
      - {request: *chat, response: {status: 500}, repeat: 50, expect: {outcome: passed}}

  - name: a user has four streams at a time
    steps:
      - {request: *chat, response: *slow, repeat: 4, expect: {outcome: passed}}
      - {at: 39s, request: *chat, expect: {outcome: limited, rule: streams-per-user}}
      - {at: 40s, request: *chat, expect: {outcome: passed}}

  - name: when the model is busy, the next user waits for a place
    steps:
      - {request: *chat, response: *slow, repeat: 4}
      - {request: {<<: *chat, user_id: bob}, response: *slow, repeat: 4}
      - {at: 10s, request: {<<: *chat, user_id: cy}, expect: {outcome: passed, delay: 30s}}

  - name: strangers are kept out
    steps:
      - {request: {method: POST, path: /v1/chat/completions}, expect: {outcome: denied}}
