-- The sliding log's meter. A body is the total, the number of entries, then each entry's time and cost, oldest first.
-- Only the entries that have expired, and the newest, are unpacked.
local import = ...

return function(rule, bytes, body, ends, expiry, now, cost, unit, at)
  local period, total, from = rule.period, 0, nil
  if body then
    if ends - body < 31 then return end
    local first_slot, entries, time, held
    total, first_slot, entries, time, held = struct.unpack('<I8I4I4I8I8', bytes, body)
    if first_slot ~= 0 or ends - body ~= 15 + 16 * entries then return end
    from = body + 16
    while now >= time + period do
      total, from = total - held, from + 16
      if from > ends or total < 0 then return end
      time, held = struct.unpack('<I8I8', bytes, from)
    end
  end
  local free = rule.capacity - total
  if unit and cost > free then cost = free > 0 and free - free % unit or 0 end
  if not cost or cost == 0 or cost < 0 and not body then return free end
  if not body then
    return free, struct.pack('<BI7I6HI8I4I4I8I8', 1, now + period, period, 4, cost, 0, 1, now, cost), now + period
  end

  local entries, newest = (ends + 1 - from) / 16, expiry - period
  local kept, last
  if cost < 0 then
    kept, total = import('log_refund')(string.sub(bytes, from, ends), total, rule.cell, -cost, at)
    if kept == '' then return free, '', 0 end
    entries, last, newest = #kept / 16, '', struct.unpack('<I8', kept, #kept - 15)
  else
    if total + cost > 1e15 then cost = math.max(1e15 - total, 0) end
    if now - newest <= now % rule.cell or entries >= 256 then
      if now > newest then newest = now end
      local held = struct.unpack('<I8', bytes, ends - 7)
      kept, last = string.sub(bytes, from, ends - 16), struct.pack('<I8I8', newest, held + cost)
    elseif cost > 0 then
      kept, last, entries, newest = string.sub(bytes, from, ends), struct.pack('<I8I8', now, cost), entries + 1, now
    else
      kept, last = string.sub(bytes, from, ends), ''
    end
    total = total + cost
  end
  expiry = newest + period
  local head = struct.pack('<BI7I6HI8I4I4', 1, expiry, period, 2 + 2 * entries, total, 0, entries)
  return free, head .. kept .. last, expiry
end
