-- One call about a lease or a ticket. `leases.rs` is the other end.
--
-- A key's leases are a sorted set of ids, scored by their expiries, and the members `version` and `limit`, scored by
-- their negatives. The reply is that version (0 for a foreign value), whether the call was done, the count, a number
-- and the clock; and then 0 and the error, if the server refused to write. The number is a refusal's wait or, for a
-- lease that isn't live, the limit.
local import, clock, manual_life = ...
local key, action, id, limit, time, manual = KEYS[1], ARGV[2], ARGV[3], ARGV[4] + 0, ARGV[5] + 0, tonumber(ARGV[6])
local now, VERSION, MAX_LEASES = manual or clock, 1, 10000
local floor = math.floor
local function whole(number) return string.format('%d', floor(number)) end
local after_now = '(' .. whole(now)

local version = redis.pcall('ZSCORE', key, 'version')
if type(version) == 'table' then
  return string.find(version.err, 'WRONGTYPE', 1, true) and { 0 } or version
elseif version and -version ~= VERSION then
  return { floor(-version) }
elseif not version and redis.call('ZCOUNT', key, '-inf', '+inf') > 0 then
  return { 0 }
end

local count, expiry = redis.call('ZCOUNT', key, after_now, '+inf'), now + time
local old_expiry = count > 0 and tonumber(redis.call('ZSCORE', key, id)) or 0
local others = old_expiry > now and count - 1 or count
local tally = others + 1
if action == 'ticket' then
  local own
  tally, others, own = import('tickets', key, after_now, id)
  if own and count == 1 then redis.call('DEL', key) elseif own then redis.call('ZREM', key, own) end
  if time == 0 or not own and others >= limit then return { VERSION, own and 1 or 0, tally, 0, clock } end
elseif action == 'acquire' and others >= limit then
  local first = redis.call('ZRANGE', key, after_now, '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')
  if limit < MAX_LEASES then redis.pcall('ZADD', key, -limit, 'limit') end
  return { VERSION, 0, others, floor(first[2] - now), clock }
elseif action ~= 'acquire' and old_expiry <= now then
  return { VERSION, 0, count, count > 0 and floor(-(redis.call('ZSCORE', key, 'limit') or 0)) or 0, clock }
elseif action == 'release' then
  if count == 1 then redis.call('DEL', key) else redis.call('ZREM', key, id) end
  return { VERSION, 1, others, 0, clock }
elseif action == 'renew' then
  expiry = math.max(expiry, old_expiry)
end

-- This comes first, because it is the write that a server with no memory left refuses.
-- A lease that a store has lost is taken again under the largest limit, which is not the key's own.
local added
if action == 'acquire' and (limit < MAX_LEASES or others == 0) then
  added = redis.pcall('ZADD', key, -VERSION, 'version', whole(expiry), id,
    limit < MAX_LEASES and -limit or 0, 'limit')
else
  added = redis.pcall('ZADD', key, -VERSION, 'version', whole(expiry), id)
end
if type(added) == 'table' then return { VERSION, 0, count, 0, clock, 0, added } end
redis.call('ZREMRANGEBYSCORE', key, 0, whole(now))
local life = redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2] - now
redis.call('PEXPIRE', key, whole(math.max(life, manual and manual_life or 0) / 1000 + 10))
return { VERSION, 1, tally, 0, clock }
