-- Merges blocks into the hash KEYS[1], whose fields are subjects and whose values are whole blocks.
-- ARGV: the revision that the caller has, a new one to use, the time, and blocks.
-- Returns the revision, and after it every block unless the caller has that revision.
local key, known, fresh, now = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])

local function read(block)
  local changed, ends, forgotten, subject = string.match(block, '^(%d+) (%d+) (%d+) (.+)$')
  return {tonumber(changed), tonumber(ends), tonumber(forgotten)}, subject
end

local function is_later(a, b)
  for i = 1, 3 do
    if a[i] ~= b[i] then
      return a[i] > b[i]
    end
  end
  return false
end

local has_news = false
for i = 4, #ARGV do
  local times, subject = read(ARGV[i])
  local stored = redis.call('HGET', key, subject)
  if not stored or is_later(times, (read(stored))) then
    redis.call('HSET', key, subject, ARGV[i], 'revision', fresh)
    if redis.call('PTTL', key) < math.max(times[3] - now, 1) then
      redis.call('PEXPIRE', key, string.format('%d', math.max(times[3] - now, 1)))
    end
    has_news = true
  end
end

local reply = {redis.call('HGET', key, 'revision') or ''}
if reply[1] ~= known then
  for _, block in ipairs(redis.call('HVALS', key)) do
    local times, subject = read(block)
    if subject and has_news and times[3] <= now then
      redis.call('HDEL', key, subject)
    elseif subject then
      reply[#reply + 1] = block
    end
  end
end
return reply
