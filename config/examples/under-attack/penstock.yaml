# A site that is flooded from too many addresses for limits alone. Every visitor has to do a
# second's work first. Copy the first three rules into your config with `enabled: false` on the
# challenge, and turn it on when the day comes: a reload drops no connection.

listen: :8080
upstream: http://127.0.0.1:3000

# Several instances need the same secret. A single one keeps its own in state_dir.
# challenge_secret: ${CHALLENGE_SECRET}

rules:
  # Only a browser can pass a challenge, so let your other callers in first. Know them by address,
  # since anyone can send their User-Agent.
  - name: monitoring
    priority: 0
    conditions: {ip: 198.51.100.0/28}
    action: bypass

  # A limit that admits a request ends the evaluation, so this path is open, up to a bound.
  - name: webhooks
    priority: 1
    conditions: {method: POST, path: /webhooks/payments}
    limit_by: ip
    strategy: token_bucket
    limit: 5
    interval: 1s
    bucket_size: 50

  - name: emergency
    priority: 10
    enabled: true
    action: challenge
    difficulty: 3
    ttl: 1h

  # Whoever has done the work is still limited.
  - name: everyone
    priority: 100
    limit_by: ip
    strategy: token_bucket
    limit: 10
    interval: 1s
    bucket_size: 100
