-- One call about a lease. `leases.rs` is the other end.
--
-- A key's leases are a sorted set of ids, scored by their expiries, and the member `version`, scored by its negative.
-- The reply is that version (0 for a foreign value), whether the call was done, the count, and a refusal's wait.
local clock, manual_life = ...
local key, action, id, limit, time, manual = KEYS[1], ARGV[2], ARGV[3], ARGV[4] + 0, ARGV[5] + 0, tonumber(ARGV[6])
local now, VERSION = manual or clock, 1
local function whole(number) return string.format('%d', number) end
local after_now = '(' .. whole(now)

local version = redis.pcall('ZSCORE', key, 'version')
if type(version) == 'table' then
  return string.find(version.err, 'WRONGTYPE', 1, true) and { 0 } or version
elseif version and -version ~= VERSION then
  return { -version }
elseif not version and redis.call('ZCOUNT', key, '-inf', '+inf') > 0 then
  return { 0 }
end

local count, expiry = redis.call('ZCOUNT', key, after_now, '+inf'), now + time
if action == 'acquire' then
  if count >= limit then
    local first = redis.call('ZRANGE', key, after_now, '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')
    return { VERSION, 0, count, first[2] - now }
  end
  count = count + 1
else
  local old_expiry = tonumber(redis.call('ZSCORE', key, id)) or 0
  if old_expiry <= now then return { VERSION, 0, count, 0 } end
  expiry = math.max(expiry, old_expiry)
end

if action == 'release' then
  if count == 1 then redis.call('DEL', key) else redis.call('ZREM', key, id) end
  return { VERSION, 1, count - 1, 0 }
end
-- This comes first, because it is the write that a server with no memory left refuses.
redis.call('ZADD', key, -VERSION, 'version', whole(expiry), id)
redis.call('ZREMRANGEBYSCORE', key, 0, whole(now))
local life = redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2] - now
redis.call('PEXPIRE', key, whole(math.max(life, manual and manual_life or 0) / 1000 + 10))
return { VERSION, 1, count, 0 }
