-- The token and leaky buckets. A section holds the last write's time, the level's whole part, its remainder
-- over the period, and whether a leaky bucket wrote it.
local import = ...
local muldiv, min = import('arithmetic'), math.min

-- The time of the level, which is the last write's if the clock has stepped back, and its two parts.
local function read(rule, section, now)
  if section.expiry <= now then return now, 0, 0 end
  local written, whole, part = section[1], section[2], section[3]
  if now <= written then return written, whole, part end
  local drained, drained_part = muldiv(now - written, rule.count, 0, rule.period)
  whole, part = whole - drained, part - drained_part
  if part < 0 then whole, part = whole - 1, part + rule.period end
  if whole < 0 then return now, 0, 0 end
  return now, whole, part
end

-- When a level has drained to zero; 0 if it is there already.
local function drained_at(rule, since, whole, part)
  if whole < 0 or whole + part == 0 then return 0 end
  return since + muldiv(whole, rule.period, part + rule.count - 1, rule.count)
end

local function write(rule, section, since, whole, part)
  if whole >= rule.max_level then whole, part = rule.max_level, 0 end
  section[1], section[2], section[3], section[4] = since, whole, part, rule.leaky
  section.expiry = drained_at(rule, since, whole, part)
  return part > 0 and whole + 1 or whole, section.expiry
end

local function weigh(rule, section, now, cost, must_fit, take, max_wait)
  local since, whole, part = read(rule, section, now)
  local held_until, fits_at = drained_at(rule, since, whole + cost - rule.burst, part), 0
  if must_fit and max_wait then
    fits_at = held_until - max_wait > now and held_until - max_wait or 0
  elseif must_fit then
    fits_at = drained_at(rule, since, whole + cost - rule.capacity, part)
  end
  if take and fits_at == 0 then
    local used, zero_at = write(rule, section, since, whole + cost, part)
    return used, zero_at, 0, held_until
  end
  local zero_at = min(drained_at(rule, since, whole, part), section.expiry)
  return part > 0 and whole + 1 or whole, zero_at, min(fits_at, section.expiry), held_until
end

local function refund(rule, section, now, cost, _, has_drained)
  if has_drained then return end
  local since, whole, part = read(rule, section, now)
  if whole < cost then whole, part = cost, 0 end
  write(rule, section, since, whole - cost, part)
end

return { weigh = weigh, refund = refund }
