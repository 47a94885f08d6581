# Sign-in with a password and then a one-time code. After the password, the application sets a
# cookie with a JWT that names the user.

listen: :8080
upstream: http://127.0.0.1:3000

# A guesser is not told how many tries are left.
rate_limit_headers: []

identity:
  jwt:
    jwks_url: https://www.example.com/.well-known/jwks.json
    issuer: https://www.example.com/
    cookie: session

x-routes:
  # Django's LoginView and its admin site, whose form names the account in `username`.
  django: &django {method: POST, path: [/accounts/login/, /admin/login/]}
  # Rails with Devise, whose form has `user[email]`. Rails also routes /users/sign_in.json here.
  rails: &rails {method: POST, path: {starts_with: /users/sign_in}}
  login: &login {any: [*django, *rails]}
  send: &send {method: POST, path: {starts_with: /otp/send}}
  verify: &verify {method: POST, path: {starts_with: /otp/verify}}

# Both redirect after a right password. After a wrong one Django shows the form again with 200, and
# Rails with 422, so a limit that waited for 401 would count nothing. Devise says 201 to a
# right password in JSON. If your application redirects after a wrong password or code too, as that
# of Rails's authentication generator does, remove `count_status` below, or no guess is counted.
x-failures: &failures {not: [201, 302, 303]}

x-per-account: &per-account
  strategy: token_bucket
  limit: 1
  interval: 3m
  bucket_size: 5
  count_status: *failures
  continue: true

rules:
  - name: codes-need-a-session
    priority: 0
    conditions:
      path: {starts_with: /otp/}
      user_id: {exists: false}
    action: deny

  # Only failures count, so an office behind one address can sign in all morning. Each try is
  # charged before its answer, so parallel guesses gain nothing.
  - name: wrong-passwords
    priority: 10
    conditions: *login
    limit_by: ip
    strategy: sliding_window
    limit: 10
    interval: 10m
    count_status: *failures
    ban: 30m
    continue: true

  # Five guesses at an account, and then one in three minutes, from however many addresses. There
  # is no ban, since anyone can spend these tries, and the owner has to wait for the next one too.
  - name: django-account
    priority: 11
    conditions: *django
    limit_by: body.username
    <<: *per-account

  - name: rails-account
    priority: 12
    conditions: *rails
    limit_by: body.user.email # as a form or as JSON
    <<: *per-account

  # Hashing a password is costly, whether or not it is right.
  - name: logins
    priority: 13
    conditions: *login
    limit_by: ip
    strategy: token_bucket
    limit: 1
    interval: 1s
    bucket_size: 30

  # By user, so that more addresses or new codes bring no more guesses at six digits.
  - name: wrong-codes
    priority: 20
    conditions: *verify
    limit_by: user_id
    strategy: sliding_window
    limit: 5
    interval: 1h
    count_status: *failures
    ban: 2h

  # Each code is a text message that someone pays for: three at once, then one in ten minutes.
  - name: codes-per-user
    priority: 30
    conditions: *send
    limit_by: user_id
    strategy: token_bucket
    limit: 1
    interval: 10m
    bucket_size: 3
    continue: true

  - name: codes-per-address
    priority: 31
    conditions: *send
    limit_by: ip
    strategy: sliding_window
    limit: 50
    interval: 1h
    continue: true

  # The most that fraud can cost. It stops everyone, so set it well above your busiest hour.
  - name: codes-in-all
    priority: 32
    conditions: *send
    limit_by: global
    strategy: sliding_window
    limit: 5000
    interval: 1h

  - name: everyone
    priority: 100
    limit_by: ip
    strategy: token_bucket
    limit: 10
    interval: 1s
    bucket_size: 100
