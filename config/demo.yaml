# The rules that `penstock demo` runs, in front of its built-in sample API.

# So that `--traffic` can speak for made-up clients, in X-Forwarded-For.
trusted_proxies: [127.0.0.1, "::1"]

identity:
  # In production this is a JWT, or a header that your own login proxy sets.
  header: {name: X-User-Id, from: [127.0.0.1, "::1"]}

rules:
  - name: health
    priority: 0
    action: bypass
    conditions: {path: /health}

  - name: admin
    priority: 10
    action: deny
    conditions:
      path: {starts_with: /admin/}

  - name: catalog
    priority: 20
    conditions:
      path: {starts_with: /api/products/}
    limit_by: ip
    strategy: sliding_window
    limit: 80
    interval: 10s

  - name: users
    priority: 50
    limit_by: user_id
    strategy: sliding_window
    limit: 20
    interval: 1m

  - name: everyone
    priority: 100
    limit_by: ip
    strategy: token_bucket
    limit: 12
    interval: 1m
    bucket_size: 5
