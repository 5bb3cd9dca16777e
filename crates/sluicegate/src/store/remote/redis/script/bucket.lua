-- The token and leaky buckets' meter. A body is the last write's time, the level's whole part, and its remainder
-- over the period. A merge may also give `fraction`, which is added to that remainder.
local muldiv = (...)('arithmetic')

return function(rule, bytes, body, ends, _, now, cost, unit, max_wait, fraction)
  -- The level is as of `since`, which is later than now if the clock has stepped back.
  local count, period, since, whole, part = rule.count, rule.period, now, 0, 0
  if body then
    if ends - body ~= 23 then return end
    since, whole, part = struct.unpack('<xI7I8I8', bytes, body)
    if since >= 2 ^ 53 or whole > 1e15 or part >= period then return end
    if now > since then
      local drained, drained_part = muldiv(now - since, count, 0, period)
      since, whole, part = now, whole - drained, part - drained_part
      if part < 0 then whole, part = whole - 1, part + period end
      if whole < 0 then whole, part = 0, 0 end
    end
  end
  if not cost and max_wait then
    local drains, drains_part = muldiv(math.max(now + max_wait - since, 0), count, 0, period)
    return rule.burst + drains - whole - (drains_part < part and 1 or 0)
  end
  local free = rule.capacity - whole - (part > 0 and 1 or 0)
  if unit and cost > free then cost = free > 0 and free - free % unit or 0 end
  if not cost or cost == 0 and not fraction or cost < 0 and not body then return free end

  whole, part = whole + cost, part + (fraction or 0)
  if part >= period then whole, part = whole + 1, part - period end
  if whole < 0 or whole + part == 0 then return free, '', 0 end
  if whole >= rule.max_level then whole, part = rule.max_level, 0 end
  local expiry = since + muldiv(whole, period, part + count - 1, count)
  return free, struct.pack('<BI7I6HBI7I8I8', rule.kind, expiry, period, 3, rule.leaky, since, whole, part), expiry
end
