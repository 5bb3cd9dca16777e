-- The meter of a bucket with `refill=step`. A body is the last step's time, the level, and the writer's count.
--
-- A product here that is too large to be exact is also far past any level or cost that it is compared with.
return function(rule, bytes, body, ends, _, now, cost, unit, max_wait)
  local count, period, last_step, level = rule.count, rule.period, now, 0
  if body then
    if ends - body ~= 23 then return end
    last_step, level = struct.unpack('<I8I8', bytes, body)
    if last_step >= 2 ^ 53 or level > 1e15 then return end
    local steps = math.floor(math.max(now - last_step, 0) / period)
    last_step, level = last_step + steps * period, level - steps * count
    if level <= 0 then last_step, level = now, 0 end
  end
  if not cost and max_wait then
    return rule.burst - level + math.floor(math.max(now + max_wait - last_step, 0) / period) * count
  end
  local free = rule.capacity - level
  if unit and cost > free then cost = free > 0 and free - free % unit or 0 end
  if not cost or cost == 0 or cost < 0 and not body then return free end

  level = math.min(level + cost, rule.max_level)
  if level <= 0 then return free, '', 0 end
  local expiry = last_step + math.ceil(level / count) * period
  return free, struct.pack('<BI7I6HI8I8I8', rule.kind, expiry, period, 3, last_step, level, count), expiry
end
