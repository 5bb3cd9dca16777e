-- The sliding window's meter. A body is the current window's start, its cost, and the previous window's cost.
local muldiv = (...)('arithmetic')

return function(rule, bytes, body, ends, _, now, cost, unit, at)
  local period, start, current, previous = rule.period, now, 0, 0
  if body then
    if ends - body ~= 23 then return end
    start, current, previous = struct.unpack('<I8I8I8', bytes, body)
    if now - start >= 2 * period or start >= 2 ^ 53 or current + previous > 2e15 then return end
    if now - start >= period then start, current, previous = start + period, 0, current end
  end
  local left = now > start and period - (now - start) or period
  local share = previous > 0 and muldiv(previous, left, 0, period) or 0
  local free = rule.capacity - current - share
  if unit and cost > free then cost = free > 0 and free - free % unit or 0 end
  if not cost or cost == 0 or cost < 0 and not body then return free end

  if cost > 0 or not at or at >= start and at < start + period then
    current = math.max(math.min(current + cost, 1e15 - share), 0)
  elseif at >= start - period and at < start then
    previous = math.max(previous + cost, 0)
    share = muldiv(previous, left, 0, period)
  else
    return free
  end
  -- A window's share is 0 once less than the period over its cost is left of the next.
  local expiry = current > 0 and start + 2 * period - math.floor((period - 1) / current)
    or share > 0 and start + period - math.floor((period - 1) / previous) or 0
  return free, struct.pack('<BI7I6HI8I8I8', rule.kind, expiry, period, 3, start, current, previous), expiry
end
