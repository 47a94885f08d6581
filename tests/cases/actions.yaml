config:
  cors: {origins: "*"}
  rules:
    - {name: moved, action: redirect, conditions: {path: {starts_with: /v1/}}, location: /old/, keep_path: true}
    - {name: address, limit: 3, interval: 1m, continue: true}
    - {name: gate, action: challenge, conditions: {path: /gate}}
    - {name: trial, dry_run: true, action: deny, conditions: {path: /trial, body.a: {exists: false}}}
    - {name: account, conditions: {path: /login}, limit_by: body.user.email, limit: 1, interval: 1m}
    - name: tokens
      conditions: {path: /chat}
      limit_by: global
      limit: 100
      interval: 1m
      cost: {response_json: usage.total_tokens, reserve: 5}

tests:
  - name: a redirect keeps the path under its own
    steps:
      - request: {path: "/v1/a?b=c"}
        expect: {outcome: redirected, rule: moved, status: 302, location: "/old/v1/a?b=c"}

  - name: a challenged request spends nothing, and a limit before the challenge still refuses
    steps:
      - request: {path: /gate}
        repeat: 5
        expect: {outcome: challenged, rule: gate, status: 403}
      - repeat: 3
        expect: {outcome: passed, remaining: 0}
      - request: {path: /gate}
        expect: {outcome: limited, rule: address}

  - name: a preflight meets no challenge and no limit of the rules
    steps:
      - request: {method: OPTIONS, path: /gate, headers: {Origin: "https://a.test", Access-Control-Request-Method: PUT}}
        repeat: 1200
        expect: {outcome: passed, rule: cors.preflight_limit, remaining: 0}
      - expect: {outcome: passed, rule: address, remaining: 2}

  - name: reading the body charges an earlier limit once
    steps:
      - request: {method: POST, path: /login, body: '{"user": {"email": "ann"}}'}
        expect: {outcome: passed, rule: account}
      - request: {method: POST, path: /login, body: "user[email]=ANN", ip: 192.0.2.2}
        expect: {outcome: limited, rule: account}
      - request: {method: POST, path: /login, body: "{"}
        expect: {outcome: invalid, rule: account, status: 400}
      - expect: {remaining: 1}

  - name: a dry run never makes a body invalid
    steps:
      - request: {method: POST, path: /trial, body: "{"}
        expect: {outcome: passed, rule: address}

  - name: the answer names the cost, or else the reserve stands
    steps:
      - request: {path: /chat}
        response: {body: '{"usage": {"total_tokens": 91}}'}
      - request: {path: /chat, ip: 192.0.2.2}
        response: {body: "{}"}
        expect: {outcome: passed}
      - request: {path: /chat, ip: 192.0.2.3}
        expect: {outcome: limited, rule: tokens}
