-- Carries out a batch of orders; fleet/call.cpp makes the arguments and reads the reply.
--
-- KEYS: the group's clock, the caller's receipt, and for each order its key and perhaps its annex.
-- ARGV: a header, the quotas, the orders.
-- Reply: the time, the answers, the tickets to wake. Only the time, if the call came too late.

local CHARGE, INSPECT, SHOW, RESET, SETTLE, HOLD, LEAVE = 0, 1, 2, 3, 4, 5, 6
local STATE, STATE_SIZE, CLOCK, CLOCK_SIZE = '<ddddddd', 56, '<ddd', 24
local RECEIPT_LIFE, CLOCK_LIFE = '3600000', '86400000'

local given_time, too_late, receipt
given_time, too_late, receipt, lease, caller = unpack_row('<ddddc8', ARGV[1])
-- A given time does not move with the clock by which keys expire.
local margin = given_time ~= 0 and 600000 or 1000

local stored = {}
for first = 1, #KEYS, 4096 do
  local values = call('MGET', unpack(KEYS, first, min(first + 4095, #KEYS)))
  if first == 1 then
    stored = values
  else
    for i, value in ipairs(values) do
      stored[first + i - 1] = value
    end
  end
end

-- When the store's clock steps back, the group's goes on from where it was, and then runs 1% slow
-- until they agree.
local reading, lead = given_time, 0
if reading == 0 then
  local time = call('TIME')
  reading = time[1] * 1000 + floor(time[2] / 1000)
end
last_number = 0
if stored[1] and #stored[1] == CLOCK_SIZE then
  local last_reading
  last_reading, lead, last_number = unpack_row(CLOCK, stored[1])
  local passed = reading - last_reading
  lead = max(lead - (passed < 0 and passed or passed / 100), 0)
end
now = reading + floor(lead)

-- The caller has given up on it, and has decided without the store.
if too_late ~= 0 and now > too_late then
  return {now}
end

local function save_clock()
  call('PSETEX', KEYS[1], CLOCK_LIFE, pack(CLOCK, reading, lead, last_number))
end

-- A store that is full or read-only refuses only a script's first write, which this is.
save_clock()
local saved_number = last_number

-- A batch whose fate is unknown is sent again, and must count once.
local is_repeat = receipt ~= 0 and stored[2] == pack('<d', receipt)
if receipt ~= 0 then
  call('PSETEX', KEYS[2], RECEIPT_LIFE, pack('<d', receipt))
end

local function read_quotas(rows)
  local quotas, at = {}, 1
  while at <= #rows do
    local kind, limit, interval, capacity, segments, monthly, ban, queue, newest, timeout
    kind, limit, interval, capacity, segments, monthly, ban, queue, newest, timeout, at =
      unpack_row('<dddddddddd', rows, at)
    local bucket_places = kind == 5 and capacity or 0
    quotas[#quotas + 1] = {
      strategy = STRATEGIES[kind](), slides = kind == 1, refills = kind == 2 or kind == 5,
      leaks = kind == 5, concurrent = kind == 6, limit = limit, interval = interval,
      capacity = capacity, segments = segments, monthly = monthly == 1, ban = ban,
      bucket_places = bucket_places, places = bucket_places + queue, serves_newest = newest == 1,
      timeout = timeout,
    }
  end
  return quotas
end

-- A key that many orders name is read once and written once.
local keys = {}
local function key_at(index)
  local name, value = KEYS[index], stored[index]
  local key = keys[name]
  if not key then
    local time, used, carried, interval, banned, leased, expires = now, 0, 0, 0, 0, 0, 0
    if value and #value == STATE_SIZE then
      time, used, carried, interval, banned, leased, expires = unpack_row(STATE, value)
    end
    key = {
      time = time, used = used, carried = carried, interval = interval, banned = banned,
      leased = leased, expires = expires, changed = false,
    }
    keys[name] = key
  end
  return key
end

local answers, answered = {}, 0

-- All the limits of one request that are in this group, as in limit/stack.cpp.
local function hear(claims, height, charges)
  local refused, awaited, stays = false, nil, false
  for i = 1, height do
    local c = claims[i]
    open(c)
    c.standing = c.queued and judge_waiter(c) or judge_arrival(c)
    refused = refused or c.standing == REFUSES and c.binding
    if c.standing == WAITS then
      stays = stays or c.queued
      awaited = c.queued and c or awaited or c
    end
  end
  -- Until its turn has come, no other limit has a say.
  local waits = charges and awaited and (stays or not refused)
  for i = 1, height do
    local c, standing = claims[i], FITS
    if c.queued and not stays then
      leave_queue(c)
    end
    if waits then
      if c == awaited then
        standing = WAITS
        if stays then
          take_lease(c, 'w', WAIT_LEASES)
        else
          join_queue(c)
        end
      end
    elseif c.standing == REFUSES then
      standing = REFUSES
      penalise(c)
    elseif charges and not refused then
      standing = CHARGED
      charge(c)
    end
    answered = answered + 1
    answers[answered] = report(c, standing)
  end
end

local amendments = {[SETTLE] = settle, [HOLD] = hold, [LEAVE] = leave_queue}

local function run(orders)
  local quotas, claims, height = read_quotas(ARGV[2]), {}, 0
  local at, key_index = 1, 3
  while at <= #orders do
    height = height + 1
    local c = claims[height] or {}
    claims[height] = c
    local kind, last, binding, held, queued, annexed, quota
    kind, last, binding, held, queued, annexed, quota, c.cost, c.ticket, c.since, c.number,
      c.patience, at = unpack_row('<BBBBBBI4ddddd', orders, at)
    c.binding, c.held, c.queued = binding == 1, held == 1, queued == 1
    c.quota, c.key = quotas[quota], key_at(key_index)
    if annexed == 1 then
      c.key.annex = KEYS[key_index + 1]
    end
    key_index = key_index + 1 + annexed
    if last == 1 then
      if kind == CHARGE or kind == INSPECT then
        hear(claims, height, kind == CHARGE)
      elseif kind == SHOW or kind == RESET then
        answered = answered + 1
        answers[answered] = examine(c, kind == RESET)
      elseif not is_repeat then
        open(c)
        amendments[kind](c)
        close(c)
      end
      height = 0
    end
  end
end

local lives = {}
local function save(name, key)
  local expires = key.expires
  local life = lives[expires] or string.format('%d', max(expires - now, 0) + margin)
  lives[expires] = life
  if key.annex then
    call('PEXPIRE', key.annex, life)
  end
  call('PSETEX', name, life,
    pack(STATE, key.time, key.used, key.carried, key.interval, key.banned, key.leased, expires))
end

-- There is no rollback, so whatever was written gets its expiry even after an error.
local succeeded, problem = pcall(run, ARGV[3])
for name, key in pairs(keys) do
  if key.changed then
    save(name, key)
  end
end
if last_number ~= saved_number then
  save_clock()
end
if not succeeded then
  return redis.error_reply(type(problem) == 'table' and problem.err or tostring(problem))
end
return {now, table.concat(answers), table.concat(woken)}
