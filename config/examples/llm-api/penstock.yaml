# A language model behind an OpenAI-style API. What a request costs is known only once it has been
# answered, and an answer may be a stream that lasts for minutes.

listen: :8080
upstream: http://127.0.0.1:8000

# The longest silence, as before a long answer that is not streamed. A stream that keeps moving is
# never cut.
timeouts:
  upstream: 10m

identity:
  jwt:
    jwks_url: https://auth.example.com/.well-known/jwks.json
    issuer: https://auth.example.com/
    audience: https://llm.example.com

x-generate: &generate
  method: POST
  path: {starts_with: /v1/}

rules:
  - name: users-only
    priority: 0
    conditions: {user_id: {exists: false}}
    action: deny

  # The reserve is charged on entry, and corrected by the answer's own count, even into debt. Of a
  # stream, the last event that has a count gives it. Have the server always send one: without it
  # the reserve stands, so make that no less than a usual answer. An error costs nothing.
  - name: tokens-per-minute
    priority: 10
    conditions: *generate
    limit_by: user_id
    strategy: token_bucket
    limit: 60000
    interval: 1m
    cost: &tokens {response_json: usage.total_tokens, reserve: 4000}
    count_status: 2xx
    continue: true

  - name: tokens-per-month
    priority: 11
    conditions: *generate
    limit_by: user_id
    limit: 10000000
    interval: month
    cost: *tokens
    count_status: 2xx
    continue: true

  # A stream holds its place until its last byte.
  - name: streams-per-user
    priority: 20
    conditions: *generate
    limit_by: user_id
    strategy: concurrency
    limit: 4
    continue: true

  # What the model's server can generate at once. The upstream's max_concurrency would not do, since
  # it counts a request only until its answer begins.
  - name: streams-in-all
    priority: 21
    conditions: *generate
    limit_by: global
    strategy: concurrency
    limit: 8
    queue: {limit: 64, timeout: 1m}
    continue: true

  - name: requests
    priority: 100
    limit_by: user_id
    strategy: token_bucket
    limit: 5
    interval: 1s
    bucket_size: 100
