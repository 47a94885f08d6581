-- The strategies of limit/strategy.cpp, which explains them. Each works on a state `s` with the
-- fields quota, time, used and carried. All numbers are whole, and below 2^53. The path of a
-- plain charge avoids floor, min and max, which cost as much as a dozen operators each.

local call, pack, unpack_row = redis.call, struct.pack, struct.unpack
local floor, min, max = math.floor, math.min, math.max

local END_OF_TIME, MAX_USED, DAY = 2 ^ 48 - 1, 2 ^ 40 - 1, 86400000

-- The quotient and remainder of (a * b + extra) / c, for b and c up to 2^40. A product that a
-- double cannot hold is divided by long division, twelve bits of `a` at a time.
local function divide(a, b, extra, c)
  local quotient, rest = 0, a * b
  if rest >= 2 ^ 52 then
    rest = 0
    for shift = 48, 0, -12 do
      rest = rest * 4096 + floor(a / 2 ^ shift) % 4096 * b
      quotient, rest = quotient * 4096 + floor(rest / c), rest % c
    end
  end
  rest = rest + extra
  local remainder = rest % c
  return quotient + (rest - remainder) / c, remainder
end

-- Years begin in March here, so that the leap day is the last. The calendar repeats in 400 of them.
local function month_end(time)
  local today = floor(time / DAY)
  local day = (today + 719468) % 146097
  local year = floor((day - floor(day / 1460) + floor(day / 36524) - floor(day / 146096)) / 365)
  local function year_start(n)
    return 365 * n + floor(n / 4) - floor(n / 100) + floor(n / 400)
  end
  local month = floor((5 * (day - year_start(year)) + 2) / 153)
  local next_start = min(year_start(year) + floor((153 * month + 155) / 5), year_start(year + 1))
  return (today - day + next_start) * DAY
end

local function window_end(quota, time)
  return quota.monthly and month_end(time) or time - time % quota.interval + quota.interval
end

local function load(s)
  local quota = s.quota
  if s.carried == 0 or not quota.slides then
    return s.used
  end
  return s.used + divide(s.carried, window_end(quota, s.time) - s.time, 0, quota.interval)
end

local function now_or_when(s, target)
  return load(s) <= target and s.time or s.quota.strategy.falls_to(s, target)
end

local function after_intervals(time, interval, count)
  return min(time + count * interval, END_OF_TIME)
end

local function count(s, cost)
  local used = s.used + cost
  s.used = used < MAX_USED and used or MAX_USED
end

local function turn_in_windows(s, cost, ahead)
  local quota = s.quota
  local in_this = floor(max(quota.limit - s.used, 0) / cost)
  if ahead < in_this then
    return now_or_when(s, quota.limit - (ahead + 1) * cost)
  end
  local in_each = floor(quota.limit / cost)
  local filled = floor((ahead - in_this) / in_each)
  local last = {quota = quota, time = s.time, used = s.used + in_this * cost, carried = 0}
  if filled ~= 0 then
    local longest = quota.monthly and 31 * DAY or quota.interval
    last.time = after_intervals(window_end(quota, s.time), longest, filled - 1)
    last.used = in_each * cost
  end
  quota.strategy.advance(last, window_end(quota, last.time))
  return now_or_when(last, quota.limit - ((ahead - in_this) % in_each + 1) * cost)
end

-- Each strategy is made only by a call that uses it, since every call runs this file anew.

local function fixed_window()
  local strategy = {spend = count, turn_after = turn_in_windows}

  function strategy.advance(s, now)
    s.time, s.used = now, now < window_end(s.quota, s.time) and s.used or 0
  end

  function strategy.falls_to(s)
    return window_end(s.quota, s.time)
  end

  function strategy.refund(s, cost, spent_at)
    if s.time < window_end(s.quota, spent_at) then
      s.used = max(s.used - cost, 0)
    end
  end

  return strategy
end

local function sliding_window()
  local strategy = {spend = count, turn_after = turn_in_windows}

  function strategy.advance(s, now)
    local ends = window_end(s.quota, s.time)
    if now >= ends then
      s.used, s.carried = 0, now < ends + s.quota.interval and s.used or 0
    end
    s.time = now
  end

  function strategy.falls_to(s, target)
    local ends, interval = window_end(s.quota, s.time), s.quota.interval
    if s.used <= target then
      return ends - divide(target - s.used + 1, interval, -1, s.carried)
    end
    return ends + interval - divide(target + 1, interval, -1, s.used)
  end

  function strategy.refund(s, cost, spent_at)
    local ends = window_end(s.quota, spent_at)
    if s.time < ends then
      s.used = max(s.used - cost, 0)
    elseif s.time < ends + s.quota.interval then
      s.carried = max(s.carried - cost, 0)
    end
  end

  return strategy
end

-- `carried` is the drops of the next token that are back.
local function bucket()
  local strategy = {spend = count}

  function strategy.advance(s, now)
    local tokens, drops = divide(now - s.time, s.quota.limit, s.carried, s.quota.interval)
    if tokens < s.used then
      s.time, s.used, s.carried = now, s.used - tokens, drops
    else
      s.time, s.used, s.carried = now, 0, 0
    end
  end

  function strategy.falls_to(s, target)
    local limit = s.quota.limit
    local wait = divide(s.used - target, s.quota.interval, limit - 1 - s.carried, limit)
    return min(s.time + wait, END_OF_TIME)
  end

  function strategy.refund(s, cost)
    s.used = max(s.used - cost, 0)
    s.carried = s.used == 0 and 0 or s.carried
  end

  function strategy.turn_after(s, cost, ahead)
    local quota = s.quota
    local owing = {quota = quota, time = s.time, used = s.used + ahead * cost, carried = s.carried}
    return now_or_when(owing, quota.leaks and 0 or quota.capacity - cost)
  end

  return strategy
end

-- Entries are in the annex, scored by their time. `carried` is the sum of them all, and `lapsed`
-- the sum of those that count no longer.
local function logged_window()
  local strategy = {}
  local ENTRY = '<c1dd'

  local function last_entry(s, through)
    local entry = call('ZREVRANGEBYSCORE', s.key.annex, through, '0', 'LIMIT', '0', '1')[1]
    if entry then
      local _, time, cost = unpack_row(ENTRY, entry)
      return time, cost
    end
  end

  local function rewrite_entry(s, time, old_cost, cost)
    if cost ~= 0 then
      call('ZADD', s.key.annex, time, pack(ENTRY, 'e', time, cost))
    end
    if old_cost ~= 0 then
      call('ZREM', s.key.annex, pack(ENTRY, 'e', time, old_cost))
    end
    s.carried = max(s.carried + cost - old_cost, 0)
  end

  local function entry_time(quota, time)
    if quota.segments == 0 then
      return time
    end
    local into_window = time % quota.interval
    local segment = floor(into_window * quota.segments / quota.interval)
    return time - into_window + divide(segment, quota.interval, quota.segments - 1, quota.segments)
  end

  function strategy.advance(s, now)
    s.time, s.lapsed = now, 0
    if s.carried ~= 0 and now >= s.quota.interval then
      for _, entry in ipairs(call('ZRANGEBYSCORE', s.key.annex, '0', now - s.quota.interval)) do
        s.lapsed = s.lapsed + select(3, unpack_row(ENTRY, entry))
      end
    end
    s.used = min(max(s.carried - s.lapsed, 0), MAX_USED)
  end

  function strategy.falls_to(s, target)
    local interval = s.quota.interval
    if target == 0 then
      local time = s.newest or last_entry(s, END_OF_TIME)
      return time and time + interval or s.time
    end
    local left, from = s.carried - s.lapsed, max(s.time - interval + 1, 0)
    repeat
      local most = min(left - target, 256)
      local page = call('ZRANGEBYSCORE', s.key.annex, from, END_OF_TIME, 'LIMIT', '0', most)
      for _, entry in ipairs(page) do
        local _, time, cost = unpack_row(ENTRY, entry)
        left, from = left - cost, time + 1
        if left <= target then
          return time + interval
        end
      end
    until #page == 0
    return s.time
  end

  function strategy.spend(s, cost)
    count(s, cost)
    if s.lapsed ~= 0 then
      call('ZREMRANGEBYSCORE', s.key.annex, '0', s.time - s.quota.interval)
      s.carried, s.lapsed = max(s.carried - s.lapsed, 0), 0
    end
    local time = entry_time(s.quota, s.time)
    local last_time, held = last_entry(s, END_OF_TIME)
    if not last_time then
      -- The sum must not outlive its entries, as it would if the store evicted them.
      s.carried = 0
    end
    if not last_time or last_time < time then
      last_time, held = time, 0
    end
    rewrite_entry(s, last_time, held, held + cost)
    s.newest = last_time
  end

  function strategy.refund(s, cost, spent_at)
    local time, held = last_entry(s, spent_at)
    if time then
      rewrite_entry(s, time, held, max(held - cost, 0))
      strategy.advance(s, s.time)
    end
  end

  function strategy.turn_after(s, cost, ahead)
    local quota = s.quota
    local in_each = floor(quota.limit / cost)
    local time = now_or_when(s, quota.limit - (ahead % in_each + 1) * cost)
    return after_intervals(time, quota.interval, floor(ahead / in_each))
  end

  return strategy
end

-- `used` is the number of leases, which the account counts. Time alone frees nothing.
local function concurrency()
  local function never()
    return END_OF_TIME
  end

  local function advance(s, now)
    s.time = now
  end

  return {advance = advance, spend = count, falls_to = never, turn_after = never}
end

-- In the order of limit::Strategy.
local STRATEGIES = {
  [0] = fixed_window, sliding_window, bucket, logged_window, logged_window, bucket, concurrency,
}
