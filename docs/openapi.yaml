openapi: 3.1.0
info:
  title: Penstock admin API
  version: "1"
  description: |
    What the admin listener serves; see admin.md. Times are Unix milliseconds. A member that does
    not apply is null. Paths, hosts, user agents and user ids come from requests: show them as text.
    Counts are those of this instance, since it started.
servers:
  - url: http://127.0.0.1:9180
security:
  - token: []

paths:
  /healthz:
    get:
      summary: Whether the process is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /readyz:
    get:
      summary: Whether it wants traffic
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Text"}
  /metrics:
    get:
      summary: Metrics for Prometheus
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}

  /api/status:
    get:
      summary: The state of the daemon
      responses:
        "200":
          description: The status.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/timeline:
    get:
      summary: Outcomes over time
      parameters:
        - {name: span, in: query, schema: {enum: [5m, 1h], default: 5m}}
      responses:
        "200":
          description: Equal steps, oldest first. The last is still filling.
          content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/rules:
    get:
      summary: The rules and their counts
      responses:
        "200":
          description: In evaluation order, and then the disabled ones.
          content: {application/json: {schema: {$ref: "#/components/schemas/Rules"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/upstreams:
    get:
      summary: The upstreams' health and load
      responses:
        "200":
          description: Those of `upstreams`, and then `upstream`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Upstreams"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/clients:
    get:
      summary: The busiest addresses and users of the last five minutes
      parameters:
        - {name: by, in: query, schema: {enum: [requests, stopped], default: requests}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The busiest first. A user's requests count for their address too.
          content: {application/json: {schema: {$ref: "#/components/schemas/Clients"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/refusals:
    get:
      summary: Recent requests that did not pass
      parameters:
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}}
        - {name: rule, in: query, schema: {type: string}}
        - {name: ip, in: query, description: An address or a range., schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: method, in: query, schema: {type: string}}
        - {name: host, in: query, schema: {type: string}}
        - {name: path, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: Those that meet every filter, newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Refusals"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/quotas:
    get:
      summary: One client's quota under each limit that counts by nothing but what is given
      parameters:
        - {name: ip, in: query, description: An address or an IPv6 network., schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
      responses:
        "200":
          description: In evaluation order. Nothing is charged.
          content: {application/json: {schema: {$ref: "#/components/schemas/Quotas"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/keys/show:
    post:
      summary: One key's quota under one limit. Nothing is charged
      requestBody: {$ref: "#/components/requestBodies/Key"}
      responses:
        "200": {$ref: "#/components/responses/Quota"}
        default: {$ref: "#/components/responses/Error"}
  /api/keys/reset:
    post:
      summary: Forget one key's counts and its ban
      requestBody: {$ref: "#/components/requestBodies/Key"}
      responses:
        "200": {$ref: "#/components/responses/Quota"}
        default: {$ref: "#/components/responses/Error"}
  /api/blocks:
    get:
      summary: The blocks in force
      responses:
        "200":
          description: Addresses, and then users.
          content: {application/json: {schema: {$ref: "#/components/schemas/Blocks"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Block an address, a range or a user, ahead of all rules
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ip: {type: string, description: An IPv6 address stands for its network.}
                user: {type: string}
                for: {type: string, default: 1h, description: A duration such as 15m or 7d. At most 366d.}
              oneOf: [{required: [ip]}, {required: [user]}]
              additionalProperties: false
      responses:
        "200":
          description: The block, which replaces any earlier one of the same subject.
          content: {application/json: {schema: {$ref: "#/components/schemas/Block"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Lift a block. Give `ip` or `user`; 404 if it has no block of its own
      parameters:
        - {name: ip, in: query, schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
      responses:
        "200":
          description: The block that has ended.
          content: {application/json: {schema: {$ref: "#/components/schemas/Block"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/explain:
    post:
      summary: What the running rules do with one request, from empty counters
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [url]
              properties:
                method: {type: string, default: GET}
                url: {type: string, description: A path or a URL.}
                headers: {type: array, items: {type: string}, description: "Each is `Name: value`."}
                ip: {type: string, default: 192.0.2.1}
                user: {type: string, description: Counts as verified.}
                claims: {type: array, items: {type: string}, description: Each is `NAME=VALUE`.}
                body: {type: string}
              additionalProperties: false
      responses:
        "200":
          description: The explanation.
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/preview:
    post:
      summary: What a draft rule would have done to recent traffic. Nothing is changed
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [draft]
              properties:
                draft:
                  type: string
                  description: >
                    YAML of up to 64 KiB: one rule, a list, or `rules:`. Each replaces the rule of
                    its name, or else goes last among those of its priority.
              additionalProperties: false
      responses:
        "200":
          description: The report, or the draft's errors.
          content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/reload:
    post:
      summary: Read the config file again, and wait for the result. 409 if there is no file
      responses:
        "200":
          description: The changes, or the errors that left the old config in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reload"}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}

  requestBodies:
    Key:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [rule]
            properties:
              rule: {type: string}
              key:
                type: array
                items: {type: string}
                description: One value for each part of `limit_by`, and none for `global`.
            additionalProperties: false

  responses:
    Text:
      description: Plain text.
      content: {text/plain: {schema: {type: string}}}
    Quota:
      description: The key's quota.
      content: {application/json: {schema: {$ref: "#/components/schemas/Quota"}}}
    Error:
      description: >
        400 bad input, 401 no token or a wrong one, 403 a foreign Host or Origin, 404, 405, 409,
        413 a body over 256 KiB, 503 busy or no answer from the store.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: A sentence for a person.}
    Count: {type: integer, minimum: 0}
    Time: {type: integer, description: Unix milliseconds.}
    Names: {type: array, items: {type: string}}
    Outcome: {enum: [passed, limited, denied, redirected, challenged, shed, invalid]}
    Action: {enum: [rate_limit, deny, bypass, redirect, challenge]}
    Outcomes:
      type: object
      required: [passed, limited, denied, redirected, challenged, shed, invalid]
      additionalProperties: {$ref: "#/components/schemas/Count"}

    Status:
      type: object
      required: [version, now, uptime_ms, ready, why_unready, config, listen, workers, rules, blocks,
                 outcomes, keys, store, last_reload]
      properties:
        version: {type: string}
        now: {$ref: "#/components/schemas/Time"}
        uptime_ms: {type: integer}
        ready: {type: boolean}
        why_unready: {type: [string, "null"]}
        config: {type: [string, "null"], description: The file. Null if it runs without one.}
        listen: {$ref: "#/components/schemas/Names"}
        workers: {type: integer}
        rules: {type: integer, description: The enabled ones.}
        blocks: {type: integer}
        outcomes: {$ref: "#/components/schemas/Outcomes"}
        keys:
          type: object
          required: [used, max, waiting]
          properties:
            used: {type: integer}
            max: {type: integer}
            waiting: {type: integer, description: Requests in the queues of limits.}
        store:
          type: [object, "null"]
          required: [available, instances, on_failure]
          properties:
            available: {type: boolean}
            instances: {type: integer}
            on_failure: {enum: [local, allow, deny]}
        last_reload:
          oneOf: [{$ref: "#/components/schemas/Reload"}, {type: "null"}]
    Reload:
      type: object
      required: [ok, time, changed_at, rules, added, removed, changed, reordered, restarted, needs_restart, diagnostics]
      properties:
        ok: {type: boolean}
        time: {$ref: "#/components/schemas/Time"}
        changed_at:
          $ref: "#/components/schemas/Time"
          description: Before `time` if the same files had been loaded already. The changes are then those of that load.
        rules: {type: integer, description: How many are in force.}
        added: {$ref: "#/components/schemas/Names"}
        removed: {$ref: "#/components/schemas/Names"}
        changed:
          type: array
          items:
            type: object
            required: [name, keys]
            properties:
              name: {type: string}
              keys: {$ref: "#/components/schemas/Names"}
        reordered: {type: boolean}
        restarted: {$ref: "#/components/schemas/Names", description: Rules whose counts start afresh.}
        needs_restart: {$ref: "#/components/schemas/Names", description: Keys that only a restart changes.}
        diagnostics: {$ref: "#/components/schemas/Diagnostics"}
    Diagnostics:
      type: array
      items:
        type: object
        required: [severity, file, line, column, message, suggestion, text]
        properties:
          severity: {enum: [warning, error]}
          file: {type: string}
          line: {type: integer, description: From 1. Zero for the whole file.}
          column: {type: integer}
          message: {type: string}
          suggestion: {type: string}
          text: {type: string, description: "All of it as `check` prints it, with the line and a caret."}

    Timeline:
      type: object
      required: [start, step_ms, steps]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        step_ms: {type: integer}
        steps: {type: array, items: {$ref: "#/components/schemas/Outcomes"}}
    Rules:
      type: object
      required: [rules]
      properties:
        rules:
          type: array
          items:
            type: object
            required: [name, priority, action, enabled, dry_run, when, does, limit_by, matched, stopped, would_stop]
            properties:
              name: {type: string}
              priority: {type: integer}
              action: {$ref: "#/components/schemas/Action"}
              enabled: {type: boolean}
              dry_run: {type: boolean}
              when: {type: string, examples: [path starts_with /api/ and method equals POST, always]}
              does: {type: string, examples: ["100 per 1m by ip, token_bucket", deny with 403]}
              limit_by: {type: [array, "null"], items: {type: string}, description: Empty for `global`.}
              matched: {type: integer, description: Requests that it decided or counted.}
              stopped: {type: integer, description: Those of them that it did not let pass.}
              would_stop: {type: integer, description: "The same for a dry run, whose `stopped` is zero."}
    Upstreams:
      type: object
      required: [upstreams]
      properties:
        upstreams:
          type: array
          items:
            type: object
            required: [name, adaptive, limit, in_flight, waiting, queue_limit, endpoints]
            properties:
              name: {type: [string, "null"], description: Null for `upstream`.}
              adaptive: {type: boolean}
              limit: {type: [integer, "null"], description: Null while `adaptive` sees no need for one.}
              in_flight: {type: integer}
              waiting: {type: integer}
              queue_limit: {type: integer}
              endpoints:
                type: array
                items:
                  type: object
                  required: [address, in_service]
                  properties:
                    address: {type: string}
                    in_service: {type: boolean}

    Clients:
      type: object
      required: [since, requests, clients]
      properties:
        since: {$ref: "#/components/schemas/Time"}
        requests: {type: integer, description: Of all clients since then.}
        clients:
          type: array
          items:
            type: object
            required: [ip, user, requests, stopped, rule, blocked]
            properties:
              ip: {type: [string, "null"], description: An address or an IPv6 network. Null for a user.}
              user: {type: [string, "null"]}
              requests: {type: integer, description: It may be too low in a crowd of thousands.}
              stopped: {type: integer}
              rule: {type: [string, "null"], description: That of its latest refusal that is kept.}
              blocked: {type: boolean}
    Refusals:
      type: object
      required: [refusals]
      properties:
        refusals:
          type: array
          items:
            type: object
            required: [time, ip, user, method, host, path, user_agent, outcome, rule, status, request_id, error]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              ip: {type: string}
              user: {type: [string, "null"]}
              method: {type: string}
              host: {type: string}
              path: {type: string, description: Without its query. Long text is cut.}
              user_agent: {type: [string, "null"]}
              outcome: {$ref: "#/components/schemas/Outcome"}
              rule: {type: [string, "null"], description: A block is `admin.block`.}
              status: {type: integer, description: Zero if the client left first.}
              request_id: {type: [string, "null"]}
              error: {type: [string, "null"], description: Why it was shed or invalid.}
    Quotas:
      type: object
      required: [ip, quotas, blocks]
      properties:
        ip: {type: [string, "null"], description: As `/api/clients` names it.}
        quotas: {type: array, items: {$ref: "#/components/schemas/Quota"}}
        blocks: {type: array, items: {$ref: "#/components/schemas/Block"}, description: Those that cover it.}
    Quota:
      type: object
      required: [rule, key, does, dry_run, shared, limit, remaining, reset_ms, retry_after_ms, ban_ms, waiting]
      properties:
        rule: {type: string}
        key: {$ref: "#/components/schemas/Names", description: As `/api/keys/reset` takes it.}
        does: {type: string}
        dry_run: {type: boolean}
        shared: {type: boolean, description: Whether it is counted in the store.}
        limit: {type: integer, description: What `remaining` is when nothing is used.}
        remaining: {type: integer}
        reset_ms: {type: integer, description: How long until all the quota is back.}
        retry_after_ms: {type: integer, description: Zero if a request would pass now.}
        ban_ms: {type: integer, description: What is left of a ban.}
        waiting: {type: integer}
    Blocks:
      type: object
      required: [blocks]
      properties:
        blocks: {type: array, items: {$ref: "#/components/schemas/Block"}}
    Block:
      type: object
      required: [kind, name, since, until]
      properties:
        kind: {enum: [ip, user]}
        name: {type: string}
        since: {$ref: "#/components/schemas/Time"}
        until: {$ref: "#/components/schemas/Time"}

    Explanation:
      type: object
      required: [client, user, path, rules, verdict]
      properties:
        client: {$ref: "#/components/schemas/Fact"}
        user: {$ref: "#/components/schemas/Fact"}
        path: {$ref: "#/components/schemas/Fact"}
        rules:
          type: array
          items:
            type: object
            required: [name, priority, standing, why]
            properties:
              name: {type: string}
              priority: {type: integer}
              standing: {enum: [matched, no_match, skipped, not_reached, disabled]}
              why: {type: string}
        verdict:
          type: object
          description: What is zero or does not apply is left out.
          required: [outcome]
          properties:
            outcome: {$ref: "#/components/schemas/Outcome"}
            rule: {type: [string, "null"]}
            status: {type: integer}
            retry_after: {type: integer, description: Seconds.}
            remaining: {type: [integer, "null"]}
            delay_ms: {type: integer}
            upstream: {type: [string, "null"]}
            location: {type: [string, "null"]}
            reason: {type: string}
    Fact:
      type: object
      required: [value, why]
      properties:
        value: {type: [string, "null"]}
        why: {type: string}

    Preview:
      type: object
      required: [ok, names, diagnostics, report]
      properties:
        ok: {type: boolean}
        names: {$ref: "#/components/schemas/Names", description: Of the draft's rules.}
        diagnostics: {$ref: "#/components/schemas/Diagnostics"}
        report:
          oneOf: [{$ref: "#/components/schemas/Report"}, {type: "null"}]
    Report:
      type: object
      description: As `penstock replay --json --against` prints it. Both runs start from empty counters.
      required: [requests, clients, first, last, timeline_start, timeline_step, runs, comparison]
      properties:
        requests: {type: integer}
        clients: {type: integer}
        first: {type: [integer, "null"]}
        last: {type: [integer, "null"]}
        late: {type: integer, description: Requests that came out of order.}
        beyond_rules: {type: integer, description: "Those that were blocked, shed or malformed, and stay so."}
        recorded: {type: integer, description: Those with a recorded outcome.}
        reproduced: {type: integer, description: How many of them have the same in the first run.}
        timeline_start: {type: [integer, "null"]}
        timeline_step: {type: integer, description: Milliseconds.}
        runs:
          type: array
          description: Under the running rules, and then with the draft.
          items: {$ref: "#/components/schemas/Run"}
        comparison:
          type: object
          required: [changed, newly_stopped, newly_passed, clients_changed, changes, clients]
          properties:
            changed: {type: integer}
            newly_stopped: {type: integer}
            newly_passed: {type: integer}
            clients_changed: {type: integer}
            changes:
              type: array
              items:
                type: object
                required: [from, from_rule, to, to_rule, requests]
                properties:
                  from: {$ref: "#/components/schemas/Outcome"}
                  from_rule: {type: [string, "null"]}
                  to: {$ref: "#/components/schemas/Outcome"}
                  to_rule: {type: [string, "null"]}
                  requests: {type: integer}
            clients: {$ref: "#/components/schemas/AffectedClients"}
    Run:
      type: object
      required: [outcomes, delayed, clients_stopped, rules, clients, timeline]
      properties:
        outcomes: {$ref: "#/components/schemas/Outcomes"}
        delayed: {type: integer}
        clients_stopped: {type: integer}
        clients: {$ref: "#/components/schemas/AffectedClients"}
        timeline: {type: array, items: {$ref: "#/components/schemas/Outcomes"}}
        rules:
          type: array
          items:
            type: object
            required: [name, action, dry_run, lacks, caveat, outcomes, clients_stopped, peaks]
            properties:
              name: {type: string}
              action: {$ref: "#/components/schemas/Action"}
              dry_run: {type: boolean}
              lacks: {type: [string, "null"], description: What it needs and is not recorded. It was then not judged.}
              caveat: {type: [string, "null"]}
              outcomes: {$ref: "#/components/schemas/Outcomes"}
              clients_stopped: {type: integer}
              peaks:
                type: [object, "null"]
                description: The lowest limits that would spare 50%, 90%, 99%, 99.9% and all of the keys.
                required: [limit, unit, keys, keys_over_limit, p50, p90, p99, p999, max, bands]
                additionalProperties: {type: integer}
                properties:
                  unit: {type: string}
                  bands:
                    type: array
                    items: {type: object, required: [from, to, keys], additionalProperties: {type: integer}}
    AffectedClients:
      type: array
      items:
        type: object
        required: [name, is_user, requests, stopped, rule]
        properties:
          name: {type: string}
          is_user: {type: boolean}
          requests: {type: integer}
          stopped: {type: array, items: {type: integer}, description: In each run.}
          rule: {type: [string, "null"]}
