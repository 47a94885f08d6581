# A request that states its country needs no database.
config: penstock.yaml

tests:
  - name: a listed country is refused, and an unknown one is not
    steps:
      - {request: {country: AQ}, expect: {outcome: denied, rule: blocked-countries}}
      - {request: {country: BR}, expect: {outcome: passed}}
      - {request: {country: null}, expect: {outcome: passed}}

  - name: each country has its own sign-ups
    steps:
      - {request: {method: POST, path: /signup, country: BR}, repeat: 200, expect: {outcome: passed}}
      - request: {method: POST, path: /signup, country: BR, ip: 198.51.100.1}
        expect: {outcome: limited, rule: signups-per-country}
      - {request: {method: POST, path: /signup, country: JP}, expect: {outcome: passed}}
