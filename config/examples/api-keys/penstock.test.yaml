config: penstock.yaml

x-keys:
  fay: &fay {headers: {Authorization: Bearer example-key-1}}
  acme: &acme {headers: {Authorization: Bearer example-key-2}}
  acme-ci: &acme-ci {headers: {Authorization: Bearer example-key-3}}

tests:
  - name: the free plan has 100 requests a day
    steps:
      - {request: *fay, repeat: 100, expect: {outcome: passed, rule: free}}
      - {request: *fay, expect: {outcome: limited, retry_after: 24h}}
      - {request: *acme, expect: {outcome: passed, rule: pro}}
      - {at: 24h, request: *fay, expect: {outcome: passed}}

  - name: a user's keys share one quota
    steps:
      - {request: *acme, expect: {rule: pro, remaining: 99999}}
      - {request: *acme-ci, expect: {rule: pro, remaining: 99998}}

  - name: an unknown plan counts as free
    steps:
      - {request: {user_id: bob, claims: {plan: platinum}}, expect: {rule: free}}

  - name: nothing passes without a valid key
    steps:
      - {expect: {outcome: denied, rule: no-key}}
      - {request: {headers: {Authorization: Bearer guess}}, expect: {outcome: denied}}
