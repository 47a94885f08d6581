-- One claim on one key, as in limit/account.cpp and limit/queue.cpp. A claim `c` is also the state
-- of its key, brought up to date; `c.key` is what is stored.

local FITS, WAITS, REFUSES, CHARGED = 0, 1, 2, 3
local CONCURRENCY_RETRY, LONGEST_CATCH_UP = 1000, 100

-- Bands of scores in an annex. Waiters are below zero, in the order in which they will leave: first
-- those served by their number, and then those served against it. The log begins at zero. Leases
-- are scored by their end.
local IN_ORDER, NEWEST_FIRST = -2 ^ 53, -2 ^ 52
local HOLD_LEASES, WAIT_LEASES = 2 ^ 49, 2 ^ 50
-- A waiter's number is the time of its arrival, in these parts of a millisecond.
local NUMBERS_PER_MS = 256

-- Set by the call.
local now, lease, caller, last_number
local woken = {}

local function keep(c, s)
  local key = c.key
  key.time, key.used, key.carried, key.interval = s.time, s.used, s.carried, c.quota.interval
  key.changed = true
end

local function member(kind, c)
  return kind .. caller .. pack('<d', c.ticket)
end

local function take_lease(c, kind, band)
  c.key.changed = true
  c.key.leased = max(c.key.leased, now + lease)
  call('ZADD', c.key.annex, band + now + lease, member(kind, c))
end

local function count_holds(key)
  if key.leased <= now then
    return 0
  end
  if not key.holds then
    call('ZREMRANGEBYSCORE', key.annex, HOLD_LEASES, HOLD_LEASES + now)
    key.holds = call('ZCOUNT', key.annex, HOLD_LEASES, WAIT_LEASES - 1)
  end
  return key.holds
end

local function hold(c)
  take_lease(c, 'h', HOLD_LEASES)
  c.key.holds = nil
end

local function count_waiters(key)
  if not key.waiters then
    for _, lapsed in ipairs(call('ZRANGEBYSCORE', key.annex, WAIT_LEASES, WAIT_LEASES + now)) do
      call('ZREM', key.annex, lapsed, 'q' .. lapsed:sub(2))
    end
    key.waiters = call('ZCOUNT', key.annex, '-inf', '-1')
  end
  return key.waiters
end

-- The caller can wake only its own waiters. Others find out when they next look.
local function wake(waiter)
  if waiter:sub(2, 9) == caller then
    woken[#woken + 1] = waiter:sub(10)
  end
end

local function wake_first(c)
  if c.waiters ~= 0 then
    wake(call('ZRANGE', c.key.annex, '0', '0')[1])
  end
end

-- Makes `s` the key's state at a time.
local function read(s, key, quota, time)
  local since = key.time
  s.time, s.used, s.carried = since, key.used, key.carried
  if quota.refills and s.carried ~= 0 and key.interval ~= quota.interval then
    local fraction = divide(s.carried, 2 ^ 40, key.interval - 1, key.interval)
    s.carried = divide(fraction, quota.interval, 0, 2 ^ 40)
  end
  quota.strategy.advance(s, time > since and time or since)
  return s
end

local function open(c)
  local key, quota = c.key, c.quota
  c.newest, c.waiters, c.ahead, c.turn = false, 0, 0, false
  read(c, key, quota, now)
  if quota.concurrent then
    c.used = count_holds(key)
  end
  if (quota.places ~= 0 or c.queued) and key.leased > now then
    c.waiters = count_waiters(key)
  end
  c.load = load(c)
  -- A dry run of a leaky bucket holds nobody, so its load stands for those that would be waiting.
  c.room = quota.leaks and (c.binding and 0 or quota.capacity * c.cost) or quota.capacity - c.cost
end

local function score(c)
  return c.quota.serves_newest and -c.number or IN_ORDER + c.number
end

local function next_number()
  last_number = max(last_number + 1, now * NUMBERS_PER_MS)
  return last_number
end

local function deadline(c)
  if c.patience == 0 or c.ahead < c.quota.bucket_places then
    return END_OF_TIME
  end
  return floor(c.number / NUMBERS_PER_MS) + c.patience
end

-- A leaky bucket counts a waiter's turn from when it came, so that lateness costs it no rate.
local function state_for_waiter(c)
  if not c.quota.leaks then
    return c
  end
  return read({quota = c.quota}, c.key, c.quota, max(c.since, c.time - LONGEST_CATCH_UP))
end

-- A request need not wait for those ahead of it to take their share, if it leaves them that.
local function fits(c)
  return c.load + c.ahead * c.cost <= c.room
end

local function judge_arrival(c)
  local quota = c.quota
  if c.key.banned > c.time then
    return REFUSES
  end
  if not c.binding or quota.places == 0 then
    return fits(c) and FITS or REFUSES
  end
  if c.waiters ~= 0 then
    c.ahead = quota.serves_newest and 0 or c.waiters
    if c.number ~= 0 then
      c.ahead = call('ZCOUNT', c.key.annex, '-inf', score(c))
    end
    if quota.serves_newest then
      c.ahead = max(c.ahead, min(c.waiters, quota.bucket_places))
    end
  end
  if fits(c) then
    return FITS
  end
  return (c.waiters < quota.places or quota.serves_newest) and WAITS or REFUSES
end

local function judge_waiter(c)
  local rank = c.waiters ~= 0 and call('ZRANK', c.key.annex, member('q', c))
  if not rank then
    -- One that was pushed out still has its lease. One that the store has lost comes anew.
    local lease_score = call('ZSCORE', c.key.annex, member('w', c))
    c.queued = lease_score and tonumber(lease_score) > WAIT_LEASES + now
    return c.queued and REFUSES or judge_arrival(c)
  end
  c.ahead = rank
  if c.quota.leaks then
    c.turn = c.quota.strategy.turn_after(state_for_waiter(c), c.cost, rank)
  end
  if c.turn and c.turn <= c.time or fits(c) then
    return c.key.banned > c.time and REFUSES or FITS
  end
  return c.time < deadline(c) and WAITS or REFUSES
end

local function leave_queue(c)
  local was_first = call('ZRANK', c.key.annex, member('q', c)) == 0
  call('ZREM', c.key.annex, member('q', c), member('w', c))
  c.key.waiters = nil
  c.waiters = count_waiters(c.key)
  if was_first then
    wake_first(c)
  end
end

-- Those who have moved up into a leaky bucket stay there, whoever comes after.
local function seat_in_bucket(c)
  local annex, seats = c.key.annex, min(c.waiters, c.quota.bucket_places)
  local seated = call('ZCOUNT', annex, '-inf', NEWEST_FIRST)
  if seated < seats then
    for _, waiter in ipairs(call('ZRANGE', annex, seated, seats - 1)) do
      call('ZADD', annex, IN_ORDER + next_number(), waiter)
    end
  end
end

local function join_queue(c)
  local key, quota = c.key, c.quota
  c.number, c.patience = c.number ~= 0 and c.number or next_number(), quota.timeout
  take_lease(c, 'w', WAIT_LEASES)
  count_waiters(key)
  local place = score(c)
  if quota.serves_newest and quota.leaks then
    seat_in_bucket(c)
    place = c.waiters < quota.bucket_places and IN_ORDER + next_number() or place
  end
  call('ZADD', key.annex, place, member('q', c))
  if c.waiters < quota.places then
    c.waiters = c.waiters + 1
  else
    local last = call('ZRANGE', key.annex, c.waiters, c.waiters)[1]
    call('ZREM', key.annex, last)
    wake(last)
  end
  key.waiters = c.waiters
end

-- When a waiter must look again, unless it is woken.
local function next_look(c)
  return min(deadline(c), c.turn or c.quota.strategy.turn_after(c, c.cost, c.ahead))
end

local function charge(c)
  local s = c.queued and state_for_waiter(c) or c
  c.quota.strategy.spend(s, c.cost)
  keep(c, s)
  if s == c then
    c.load = c.load + c.cost
  else
    c.load = load(read(c, c.key, c.quota, now))
  end
  if c.held then
    hold(c)
  end
end

-- Here the cost is a change, and `since` the time of the charge.
local function settle(c)
  if c.cost > 0 then
    c.quota.strategy.spend(c, c.cost)
  elseif c.cost < 0 then
    c.quota.strategy.refund(c, -c.cost, c.since)
  end
  if c.cost ~= 0 then
    keep(c, c)
    c.load = load(c)
  end
  if c.held then
    call('ZREM', c.key.annex, member('h', c))
    c.key.holds = nil
  end
  if c.cost < 0 or c.quota.concurrent then
    wake_first(c)
  end
end

local function penalise(c)
  if c.quota.ban == 0 or c.key.banned > c.time then
    return
  end
  local pending = c.quota.concurrent and 0 or count_holds(c.key) * c.cost
  if pending == 0 or c.load - pending > c.room then
    c.key.banned = c.time + c.quota.ban
    c.key.changed = true
  end
end

local function first_safe_retry(c)
  local quota = c.quota
  local waiters = c.waiters - quota.bucket_places
  if quota.timeout == 0 or waiters < 0 or c.room < 0 then
    return c.time
  end
  local last_deadline = c.time
  if waiters ~= 0 then
    local rank = quota.serves_newest and quota.bucket_places or c.waiters - 1
    local place = tonumber(call('ZRANGE', c.key.annex, rank, rank, 'WITHSCORES')[2])
    local number = place > NEWEST_FIRST and -place or place - IN_ORDER
    last_deadline = floor(number / NUMBERS_PER_MS) + quota.timeout
  end
  local served, most = 0, waiters
  while served < most do
    local middle = floor((served + most) / 2)
    if quota.strategy.turn_after(c, c.cost, middle) <= last_deadline then
      served = middle + 1
    else
      most = middle
    end
  end
  return quota.strategy.turn_after(c, c.cost, served) - quota.timeout
end

local function time_at_load(c, target)
  if c.load <= target then
    return c.time
  elseif c.quota.concurrent then
    return c.time + CONCURRENCY_RETRY
  end
  return target < 0 and END_OF_TIME or c.quota.strategy.falls_to(c, target)
end

-- Keeps the key until it equals a new one, under the quota of today. Returns when its load is gone.
local function close(c)
  local key, empty_at = c.key, time_at_load(c, 0)
  local needed = empty_at
  if key.annex then
    needed = max(empty_at, key.leased)
  end
  if key.banned > needed then
    needed = key.banned
  end
  if key.changed or needed > max(key.expires, c.time) then
    key.expires, key.changed = needed, true
  end
  return empty_at
end

-- The row of fleet::Answer.
local function report(c, standing)
  local quota, banned = c.quota, c.key.banned
  local wait, reset = 0, close(c)
  local taken = quota.leaks and c.waiters or c.load + c.waiters * c.cost
  if standing == WAITS then
    wait = max(next_look(c) - c.time, 1)
  elseif standing == REFUSES then
    wait = max(time_at_load(c, c.room) - c.time, banned - c.time, 1)
    if c.waiters ~= 0 and not quota.concurrent then
      wait = max(wait, first_safe_retry(c) - c.time)
    end
  end
  local carried = quota.slides and c.carried or 0
  if quota.refills then
    carried = math.ceil(c.carried / quota.interval * 2 ^ 40)
    if c.waiters ~= 0 then
      local owing = {quota = quota, time = c.time, used = c.used, carried = c.carried}
      count(owing, c.waiters * c.cost)
      reset = now_or_when(owing, 0)
    end
  end
  local remaining = taken < quota.capacity and quota.capacity - taken or 0
  if banned > c.time then
    remaining, reset = 0, max(reset, banned)
  end
  return pack('<ddddddddd', standing, wait, remaining, reset, c.used, carried, banned,
    standing == WAITS and c.ahead or c.waiters, c.number)
end

local function examine(c, resets)
  if resets then
    keep(c, {time = now, used = 0, carried = 0})
    c.key.banned = 0
    if c.key.annex then
      call('ZREMRANGEBYSCORE', c.key.annex, '0', END_OF_TIME)
    end
  end
  open(c)
  return report(c, judge_arrival(c) == REFUSES and REFUSES or FITS)
end
