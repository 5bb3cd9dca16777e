-- The sliding log's meter. A body is a header, then entries of 4, 8 or 16 bytes, oldest first: the core's `packing`
-- module explains them. Only the entries that have expired, and the newest, are unpacked.
--
-- Besides the meter, this gives the functions that the log's other modules need.
local import = ...
local unpack, pack, sub = struct.unpack, struct.pack, string.sub

-- An entry's time and cost.
local function read(bytes, at, width, newest)
  if width == 4 then
    local packed = unpack('<I4', bytes, at)
    return newest - (newest - packed) % 2 ^ 26, (packed - packed % 2 ^ 26) / 2 ^ 26
  elseif width == 8 then
    local time, cost = unpack('<I5I3', bytes, at)
    return newest - (newest - time) % 2 ^ 40, cost
  end
  return unpack('<I8I8', bytes, at)
end

local function write(time, cost, width)
  if width == 4 then return pack('<I4', cost * 2 ^ 26 + time % 2 ^ 26) end
  return width == 8 and pack('<I5I3', time % 2 ^ 40, cost) or pack('<I8I8', time, cost)
end

local function narrowest(period, cost)
  return period <= 2 ^ 26 and cost < 64 and 4 or period <= 2 ^ 40 and cost < 2 ^ 24 and 8 or 16
end

-- A section of `count` entries, which are in two strings.
local function section(period, newest, total, count, width, entries, last)
  if width == 16 then
    return pack('<BI7I6HI8I4I4', 1, newest + period, period, 2 + 2 * count, total, 0, count) .. entries .. last
  end
  local spare = count * width % 8
  return pack('<BI7I6HI4BHB', 1, newest + period, period, 1 + (count * width + spare) / 8, total, 0, count, width)
    .. entries .. last .. (spare == 0 and '' or '\0\0\0\0')
end

-- The total of a body's live entries, their width, and where they begin and end; nothing if the body is damaged.
local function live(bytes, body, ends, period, newest, now)
  if ends - body < 15 then return end
  local total, first_slot, count, width = unpack('<I4BHB', bytes, body)
  local from = body + 8
  if width == 0 then
    total, first_slot, count = unpack('<I8I4I4', bytes, body)
    width, from = 16, body + 16
  elseif width ~= 4 and width ~= 8 then
    return
  end
  local to = from + count * width - 1
  if first_slot ~= 0 or count == 0 or ends ~= to + count * width % 8 then return end
  local time, held = read(bytes, from, width, newest)
  while now >= time + period do
    total, from = total - held, from + width
    if from > to or total < 0 then return end
    time, held = read(bytes, from, width, newest)
  end
  return total, width, from, to
end

return function(rule, bytes, body, ends, expiry, now, cost, unit, at)
  local period, total, width, from, to = rule.period, 0, nil, nil, nil
  local newest = expiry - period
  if body then
    total, width, from, to = live(bytes, body, ends, period, newest, now)
    if not total then return end
  end
  local free = rule.capacity - total
  if unit and cost > free then cost = free > 0 and free - free % unit or 0 end
  if not cost or cost == 0 or cost < 0 and not body then return free end
  if not body then
    width = narrowest(period, cost)
    return free, section(period, now, cost, 1, width, write(now, cost, width), ''), now + period
  elseif cost < 0 then
    local kept
    kept, total = import('log_refund', read, write)(sub(bytes, from, to), width, newest, total, rule.cell, -cost, at)
    if kept == '' then return free, '', 0 end
    newest = read(kept, #kept + 1 - width, width, newest)
    return free, section(period, newest, total, #kept / width, width, kept, ''), newest + period
  end

  if total + cost > 1e15 then cost = math.max(1e15 - total, 0) end
  local time, held = now, cost
  if now - newest <= now % rule.cell or to + 1 - from >= 256 * width then
    to = to - width
    time, held = math.max(now, newest), cost + select(2, read(bytes, to + 1, width, newest))
  elseif cost == 0 then
    return free
  end
  total = total + cost
  local entries, count = sub(bytes, from, to), (to + 1 - from) / width + 1
  -- A hit repacks a log that is too narrow for it, or that is wide for no reason.
  if narrowest(period, held) > width or width == 16 and narrowest(period, total) < 16 then
    local times, costs = {}, {}
    for i = 1, count - 1 do times[i], costs[i] = read(entries, (i - 1) * width + 1, width, newest) end
    times[count], costs[count] = time, held
    return free, import('log_section', write, narrowest, section)(period, total, times, costs, 1, count), time + period
  end
  return free, section(period, time, total, count, width, entries, write(time, held, width)), time + period
end, read, live, write, narrowest, section
