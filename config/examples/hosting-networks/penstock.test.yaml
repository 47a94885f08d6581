# A request that states its network needs no database.
config: penstock.yaml

tests:
  - name: servers cannot sign up
    steps:
      - {request: {method: POST, path: /signup, asn: AS24940}, expect: {outcome: denied}}
      - {request: {method: POST, path: /signup, asn: AS64496}, expect: {outcome: passed}}

  - name: a new address in the same network brings no new quota
    steps:
      - {request: {asn: 16509}, repeat: 120, expect: {outcome: passed, rule: servers}}
      - {request: {asn: 16509, ip: 198.51.100.1}, expect: {outcome: limited, rule: servers}}
      - {request: {asn: 14061, ip: 203.0.113.1}, expect: {outcome: passed}}
      - {request: {asn: 16509, path: /webhooks/payments}, expect: {outcome: passed, rule: everyone}}
