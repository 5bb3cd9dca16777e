-- The commonest batch in the fewest steps: a `consume` on each key, under one rule that has no block and no calendar.
-- ARGV[2] is that rule, and ARGV[3] the life of a record that expires in one period.
--
-- This does what `steps.lua` would, for records that have only that rule's section and its label. It stops before any
-- other record, and gives how many keys it has done. Making tables and functions takes most of a script's time, so a
-- hit on a packed log, the default algorithm, is written out here without them.
local import, reply, calls, clock, MANUAL_LIFE = ...
local unpack, pack, sub, keys, arguments = struct.unpack, struct.pack, string.sub, KEYS, ARGV
local LOG, MANUAL, MAX_ENTRIES = 1, 2, 256

local kind, leaky, count, period, capacity, _, _, cell, max_level = unpack('<ddddddddd', arguments[2], 9)
local label, rule, meter = sub(arguments[2], 105), nil, nil
if kind ~= LOG then
  rule = { kind = kind, leaky = leaky, count = count, period = period, capacity = capacity, max_level = max_level }
  meter = import('meter', import, kind)
end

for key = 1, #keys do
  local timing, times, unit, now = unpack('<BxxxxHdd', calls, key * 33 - 30)
  if timing ~= MANUAL then now = clock end
  local bytes, cost, record, new_expiry = reply[key + 1], unit * times, nil, nil
  local version, expiry, words, total, first_slot, entries, width = 1, 0, 0, 0, 0, 0, 0
  if bytes then
    if #bytes < 40 then return key - 1 end
    local block_end, its_kind, its_period
    version, block_end, its_kind, expiry, its_period, words, total, first_slot, entries, width =
      unpack('<BI7BI7I6HI4BHB', bytes)
    if its_kind ~= kind or its_period ~= period or version < 1 or version > 2 or block_end > now or expiry >= 2 ^ 53
      or sub(bytes, 25 + words * 8) ~= label then
      return key - 1
    end
  end

  if meter then
    local free, section
    free, section, new_expiry = meter(rule, bytes, expiry > now and 25, 24 + words * 8, expiry, now, cost, unit)
    if not free or section and new_expiry <= now then return key - 1 end
    record = section and (version == 2 and '\2\0\0\0\0\0\0\0' or '\1\0\0\0\0\0\0\0') .. section .. label
  else
    -- The entries that stay as they are lie between `from` and `to`.
    local newest, from, to, span = expiry - period, 33, 32 + entries * width, width == 4 and 2 ^ 26 or 2 ^ 40
    if expiry <= now then
      total, to = 0, 32
    elseif width ~= 4 and width ~= 8 or first_slot ~= 0 or entries == 0 or to + to % 8 ~= 24 + words * 8 then
      return key - 1
    end
    while from < to do
      local time, held = unpack(width == 4 and '<I4' or '<I5I3', bytes, from)
      if now < newest - (newest - time) % span + period then break end
      total, from = total - (width == 4 and (time - time % span) / span or held), from + width
      if from > to or total < 0 then return key - 1 end
    end
    local free = capacity - total
    if cost > free then cost = free > 0 and free - free % unit or 0 end
    if cost > 0 then
      local time, held = now, cost
      if from > to then
        width = period <= 2 ^ 26 and cost < 64 and 4 or 8
        span = width == 4 and 2 ^ 26 or 2 ^ 40
      elseif now - newest <= now % cell or to + 1 - from >= MAX_ENTRIES * width then
        to = to - width
        local low, its_cost = unpack(width == 4 and '<I4' or '<I5I3', bytes, to + 1)
        time, held = now > newest and now or newest, cost + (width == 4 and (low - low % span) / span or its_cost)
      end
      if period > span or held >= (width == 4 and 64 or 2 ^ 24) then return key - 1 end
      local size = to + 1 - from + width
      new_expiry = time + period
      record = pack('<I8BI7I6HI4BHB', 2, LOG, new_expiry, period, 1 + (size + size % 8) / 8, total + cost, 0,
        size / width, width)
        .. (from < to and sub(bytes, from, to) or '')
        .. (width == 8 and pack('<I5I3', time % span, held)
          or pack(size % 8 == 0 and '<I4' or '<I8', held * span + time % span))
        .. label
    end
  end

  if record then
    local life = new_expiry - now
    local result
    if timing == MANUAL then life = math.max(life, MANUAL_LIFE) end
    if new_expiry == expiry and timing ~= MANUAL then
      result = redis.pcall('SET', keys[key], record, 'KEEPTTL')
    else
      life = life == period and arguments[3] or string.format('%d', math.floor(life / 1000 + 1010))
      result = redis.pcall('SET', keys[key], record, 'PX', life)
    end
    -- `steps.lua` tries again, and reports it.
    if result.err then return key - 1 end
  end
end
return #keys
