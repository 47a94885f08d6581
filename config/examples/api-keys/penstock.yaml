# An API that is sold by plan, with keys and quotas and no other service.

listen: :8080
upstream: http://127.0.0.1:3000

identity:
  api_keys: {file: api-keys.txt, header: Authorization}
  forward_as: X-User-Id # so the application need not check keys itself

rules:
  # A user's keys share one quota.
  - name: pro
    priority: 10
    conditions: {claim.plan: pro}
    limit_by: user_id
    limit: 100000
    interval: month

  # Any other user is on the free plan, so a misspelt plan never means no limit.
  - name: free
    priority: 20
    limit_by: user_id
    limit: 100
    interval: 1d

  # Both limits skip a request that has no valid key.
  - name: no-key
    priority: 100
    action: deny
