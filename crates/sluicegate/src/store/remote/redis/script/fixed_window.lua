-- The fixed window's meter. A body is the window's start and its cost, and the section expires at its end.
return function(rule, bytes, body, ends, expiry, now, cost, unit, at)
  local start, used = now, 0
  if body then
    if ends - body ~= 15 then return end
    start, used = struct.unpack('<I8I8', bytes, body)
  end
  local free = rule.capacity - used
  if unit and cost > free then cost = free > 0 and free - free % unit or 0 end
  if not cost or cost == 0 or cost < 0 and (not body or at and (at < start or at >= expiry)) then return free end

  if not body then
    local edges = rule.edges
    local which = edges and (now < edges[2] and 1 or now < edges[3] and 2 or 3)
    if which then start, expiry = edges[which], edges[which + 1] else expiry = now + rule.period end
  end
  used = used + cost
  if used <= 0 then return free, '', 0 end
  if used > 1e15 then used = 1e15 end
  return free, struct.pack('<BI7I6HI8I8', rule.kind, expiry, rule.period, 2, start, used), expiry
end
