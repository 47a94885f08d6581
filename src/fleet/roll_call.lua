-- Counts the instances, and settles on the secret of the keys' digests: the first one offered.
--
-- KEYS: the secret, the instances. ARGV: the caller's secret, the caller's instance.
-- Reply: the secret, the number of instances, and 1 if the store had no secret.

-- The secret outlasts the longest interval.
local SECRET_LIFE, ABSENCE = '34560000000', 5000

local secret = redis.call('GET', KEYS[1])
local is_first = not secret or #secret ~= #ARGV[1]
if is_first then
  secret = ARGV[1]
end
redis.call('PSETEX', KEYS[1], SECRET_LIFE, secret)

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZADD', KEYS[2], now, ARGV[2])
redis.call('PEXPIRE', KEYS[2], ABSENCE)
redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - ABSENCE)
-- Those from before the clock stepped back.
redis.call('ZREMRANGEBYSCORE', KEYS[2], now + ABSENCE, '+inf')
return {secret, redis.call('ZCARD', KEYS[2]), is_first and 1 or 0}
