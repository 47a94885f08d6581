# A request that states its country needs no database.
config: penstock.yaml

tests:
  - name: only the listed countries get in
    steps:
      - {request: {country: DE}, expect: {outcome: passed, rule: everyone}}
      - {request: {country: CH}, expect: {outcome: passed}}
      - {request: {country: US}, expect: {outcome: denied, rule: abroad}}

  - name: an unknown address is refused, unless it is ours
    steps:
      - {request: {country: null}, expect: {outcome: denied}}
      - {request: {country: null, ip: 10.1.2.3}, expect: {outcome: passed}}

  - name: certificates can be renewed from anywhere
    steps:
      - {request: {country: US, path: /.well-known/acme-challenge/abc}, expect: {outcome: passed}}
