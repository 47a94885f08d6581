config: penstock.yaml

tests:
  - name: nobody reaches the site without doing the work
    steps:
      - request: {path: /shop, headers: {Accept: text/html}}
        repeat: 1000
        expect: {outcome: challenged, rule: emergency, status: 403}
      - {request: {method: POST, path: /cart}, expect: {outcome: challenged, status: 403}}

  - name: a made-up clearance is worthless
    steps:
      - request:
          headers: {Cookie: penstock_clearance_3_3600=1700006400000.0123456789abcdef0123456789abcdef}
        expect: {outcome: challenged}

  - name: monitoring is known by its address
    steps:
      - {request: {ip: 198.51.100.7}, repeat: 1000, expect: {outcome: passed, rule: monitoring}}
      - {request: {ip: 198.51.100.16}, expect: {outcome: challenged}}

  - name: webhooks arrive, up to their own limit
    steps:
      - {request: &hook {method: POST, path: /webhooks/payments}, repeat: 50, expect: {outcome: passed}}
      - {request: *hook, expect: {outcome: limited, rule: webhooks}}
