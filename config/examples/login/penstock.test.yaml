config: penstock.yaml

x-samples:
  form: &form {method: POST, headers: {Content-Type: application/x-www-form-urlencoded}}
  django: &django {<<: *form, path: /accounts/login/, body: username=alice&password=guess}
  rails: &rails
    <<: *form
    path: /users/sign_in
    body: user%5Bemail%5D=alice%40example.com&user%5Bpassword%5D=guess
  send: &send {method: POST, path: /otp/send, user_id: alice}
  verify: &verify {method: POST, path: /otp/verify, user_id: alice}
  wrong: &wrong {status: 200}
  right: &right {status: 302}

tests:
  - name: guesses at a Django account are limited, whatever their address or spelling
    steps:
      - {request: *django, response: *wrong, repeat: 5, expect: {outcome: passed}}
      - request: {<<: *django, ip: 198.51.100.7, body: username=+ALICE&password=guess}
        expect: {outcome: limited, rule: django-account, retry_after: 3m}
      - {request: {<<: *django, path: /admin/login/}, expect: {outcome: limited}}
      - {request: {<<: *django, body: username=bob}, expect: {outcome: passed}}
      - {at: 3m, request: *django, response: *right, expect: {outcome: passed}}

  - name: guesses at a Rails account are limited too
    steps:
      - {request: *rails, response: {status: 422}, repeat: 5, expect: {outcome: passed}}
      - request: {<<: *rails, ip: 198.51.100.7, path: /users/sign_in.html}
        expect: {outcome: limited, rule: rails-account, retry_after: 3m}
      - request: {<<: *rails, body: "user[email]=bob@example.com"}
        expect: {outcome: passed}
      - request: {<<: *rails, path: "/users/sign_in?user[email]=alice@example.com", body: a=b}
        expect: {outcome: limited, rule: rails-account}
      - request:
          <<: *rails
          headers: {Content-Type: application/json}
          body: '{"user": {"email": "alice@example.com", "password": "guess"}}'
        expect: {outcome: limited, rule: rails-account}

  - name: ten wrong passwords shut an address out of sign-in for half an hour
    steps:
      - {request: {<<: *django, body: username=bob}, response: *wrong, repeat: 5}
      - {request: {<<: *django, body: username=cy}, response: *wrong, repeat: 5}
      - {request: *django, expect: {outcome: limited, rule: wrong-passwords, retry_after: 30m}}
      - {request: {<<: *django, ip: 198.51.100.7}, expect: {outcome: passed}}
      - {request: {path: /help}, expect: {outcome: passed}}
      - {at: 29m, request: *django, expect: {outcome: limited, retry_after: 1m}}
      - {at: 30m, request: *django, expect: {outcome: passed}}

  - name: right passwords count only against the cost of hashing
    steps:
      - {request: *django, response: *right, repeat: 15, expect: {outcome: passed}}
      - {request: *rails, response: {status: 303}, repeat: 5, expect: {outcome: passed}}
      - {request: *rails, response: {status: 201}, repeat: 10, expect: {outcome: passed}}
      - {request: *django, expect: {outcome: limited, rule: logins, retry_after: 1}}

  - name: guesses in parallel get no more tries
    steps:
      - {request: *django, response: {status: 200, takes: 1s}, repeat: 5, expect: {status: 200}}
      - {request: *django, repeat: 100, expect: {outcome: limited, rule: django-account}}

  - name: wrong codes follow the user from one address to another
    steps:
      - {request: *verify, response: *wrong, repeat: 5, expect: {outcome: passed}}
      - request: {<<: *verify, ip: 198.51.100.7}
        expect: {outcome: limited, rule: wrong-codes, retry_after: 2h}
      - {request: {<<: *verify, path: /otp/verify.json}, expect: {outcome: limited}}
      - {request: {<<: *verify, user_id: bob}, expect: {outcome: passed}}

  - name: a code cannot be sent or tried before the password
    steps:
      - {request: {method: POST, path: /otp/send}, expect: {outcome: denied}}
      - {request: {method: POST, path: //OTP/verify/}, expect: {outcome: denied}}

  - name: a user who hammers on resend spends nobody else's codes
    steps:
      - {request: *send, repeat: 3, expect: {outcome: passed}}
      - request: *send
        repeat: 10000
        expect: {outcome: limited, rule: codes-per-user, retry_after: 10m}
      - {request: {<<: *send, path: /otp/send.json}, expect: {outcome: limited}}
      - {request: {<<: *send, user_id: bob}, expect: {outcome: passed}}
