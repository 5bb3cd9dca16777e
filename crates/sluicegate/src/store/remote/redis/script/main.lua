-- Runs a batch of changes. `batch.rs` is the other end.
--
-- ARGV[1] is the steps, a deadline, and whether the batch is one for `uniform.lua`. Each later argument is a set of
-- rules, a backlog or a document. The reply is the clock, each key's value before the batch, and the number of each
-- step that was passed over: negative for want of a calendar, else for a bad record. If the server refused to write,
-- the reply ends with how many keys were done, and the error.
--
-- Dragonfly's Lua is 5.4, in which only an integer may be a reply or be formatted as one. `math.floor` makes one.
local import = ...
local redis, keys = redis, KEYS

-- A manual clock says nothing of real time, so its records are kept at least this long.
local MANUAL_LIFE = 3600000000
local MAX_VALUE = 1048576

local clock = redis.call('TIME')
clock = clock[1] * 1000000 + clock[2]
if ARGV[1] == 'lease' then return import('leases', import, clock, MANUAL_LIFE) end

-- A server that wakes from a freeze must not run calls that have been decided without it. It gives only its clock.
local calls = ARGV[1]
local deadline, is_uniform = struct.unpack('<dB', calls, #calls - 8)
if clock > deadline then return { clock } end

-- The first key is named twice, to leave a place for the clock. Only GET tells a missing key from one of another type.
local reply = #keys > 2 and redis.pcall('MGET', keys[1], (table.unpack or unpack)(keys))
  or #keys > 0 and { clock, false } or {}
if reply.err then reply = {} end
reply[1] = clock
for key = 1, #keys do
  local value = reply[key + 1]
  if not value then
    value = redis.pcall('GET', keys[key])
    if value and value.err then
      if not string.find(value.err, 'WRONGTYPE', 1, true) then return value end
      value = ''
    end
    reply[key + 1] = value
  end
  if value and #value > MAX_VALUE then reply[key + 1] = '' end
end

local done = is_uniform == 1 and import('uniform', import, reply, calls, clock, MANUAL_LIFE) or 0
return done == #keys and reply or import('steps', import, reply, calls, done, clock, MANUAL_LIFE)
