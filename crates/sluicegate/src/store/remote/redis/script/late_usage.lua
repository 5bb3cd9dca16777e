-- For each algorithm, adds usage from the past as far as it still counts: the Lua version of the core's `add_late`.
--
-- Each takes the change, the algorithm's meter, and then what a meter takes. It gives what a meter gives. A bucket
-- also takes `sign`, which is -1 for a refund from the past.
local import = ...
local unpack, pack, floor, min, max = struct.unpack, struct.pack, math.floor, math.min, math.max
local MAX_USAGE, MAX_ENTRIES = 1e15, 256
local late = {}

function late.sliding_log(change, _, bytes, body, ends, expiry, now)
  local read, live, write, narrowest, section = select(2, import('sliding_log', import))
  local period, cell, hits = change.period, change.cell, change.hits
  local width, at, to = 0, 1, 0
  if body then
    width, at, to = select(2, live(bytes, body, ends, period, expiry - period, now))
    if not width then return end
  end
  local total, times, costs, count, was_late = 0, {}, {}, 0, false
  local function put(time, cost, is_late)
    if now >= time + period then return end
    cost = min(cost, MAX_USAGE - total)
    if cost <= 0 then return end
    total = total + cost
    if count > 0 and (is_late or was_late) and floor(time / cell) == floor(times[count] / cell) then
      times[count], costs[count], was_late = time, costs[count] + cost, true
    else
      count = count + 1
      times[count], costs[count], was_late = time, cost, is_late
    end
  end
  for hit = 1, #hits + 1, 16 do
    local time, cost = math.huge, 0
    if hit < #hits then
      time, cost = unpack('<I8I8', hits, hit)
      time = min(time, now)
    end
    while at < to do
      local stored_time, stored_cost = read(bytes, at, width, expiry - period)
      if stored_time > time then break end
      put(stored_time, stored_cost, false)
      at = at + width
    end
    put(time, cost, true)
  end
  if count == 0 then return 0 end

  local first = max(count - MAX_ENTRIES + 1, 1)
  for i = 1, first - 1 do costs[first] = costs[first] + costs[i] end
  local pack_all = import('log_section', write, narrowest, section)
  return 0, pack_all(period, total, times, costs, first, count), times[count] + period
end

function late.fixed_window(change, _, bytes, body, ends, expiry, now)
  local start, used = now, 0
  if body then
    if ends - body ~= 15 then return end
    start, used = unpack('<I8I8', bytes, body)
  else
    expiry = change.expiry
  end
  start, used = min(start, change.anchor, now), min(used + change.cost, MAX_USAGE)
  return 0, pack('<BI7I6HI8I8', change.kind, expiry, change.period, 2, start, used), expiry
end

function late.sliding_window(change, meter, bytes, body, ends, expiry, now)
  if not meter(change, bytes, body, ends, expiry, now) then return end
  local period, start, current, previous = change.period, now, 0, 0
  if body then
    start, current, previous = unpack('<I8I8I8', bytes, body)
    if now - start >= period then start, current, previous = start + period, 0, current end
  end
  local its_start = min(change.anchor, now)
  local is_current = now < its_start + period
  if current + previous == 0 or is_current and previous == 0 and its_start < start then
    start = is_current and its_start or its_start + period
  end
  local cost = max(min(change.cost, MAX_USAGE - current - previous), 0)
  if its_start + period <= start then previous = previous + cost else current = current + cost end
  -- The meter writes a section, and works out its expiry, only for a change. So one is added here and refunded there.
  return meter(change, pack('<I8I8I8', start, current + 1, previous), 1, 24, 0, now, -1)
end

function late.bucket(change, meter, bytes, body, ends, expiry, now, sign)
  local whole, part = import('arithmetic')(change.expiry - 1 - now, change.count, change.anchor, change.period)
  if whole >= change.cost then whole, part = change.cost, 0 end
  if sign < 0 then whole, part = -whole - 1, change.period - part end
  return meter(change, bytes, body, ends, expiry, now, whole, nil, nil, part)
end

function late.stepped_bucket(change, meter, bytes, body, ends, expiry, now, sign)
  local steps = floor(max(now - change.time, 0) / change.period)
  local cost = min(change.cost, max(change.anchor - steps * change.count, 0))
  local free = meter(change, bytes, body, ends, expiry, now)
  if not free or cost == 0 then return free end
  if sign < 0 or free < change.capacity then return meter(change, bytes, body, ends, expiry, now, sign * cost) end
  -- The bucket is empty, so it takes its steps when the late usage's did.
  return meter(change, nil, false, 0, 0, min(change.time + steps * change.period, now), cost)
end

return late
