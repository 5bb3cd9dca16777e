-- The token bucket with `refill=step`. A section holds the last step's time, the level, and the writer's count.
--
-- A product here that is too large to be exact is also past any level or expiry, which then stands in for it.
local floor, ceil, min, max = math.floor, math.ceil, math.min, math.max

local function read(rule, section, now)
  if section.expiry <= now then return now, 0 end
  local steps = floor(max(now - section[1], 0) / rule.period)
  local level = section[2] - steps * rule.count
  if level <= 0 then return now, 0 end
  return section[1] + steps * rule.period, level
end

-- When a level has dropped to zero; 0 if it is there already.
local function dropped_at(rule, last_step, level)
  return level > 0 and last_step + ceil(level / rule.count) * rule.period or 0
end

local function write(rule, section, last_step, level)
  level = min(level, rule.max_level)
  section[1], section[2], section[3], section.expiry = last_step, level, rule.count, dropped_at(rule, last_step, level)
  return level, section.expiry
end

local function weigh(rule, section, now, cost, must_fit, take, max_wait)
  local last_step, level = read(rule, section, now)
  local zero_at = min(dropped_at(rule, last_step, level), section.expiry)
  local held_until, fits_at = dropped_at(rule, last_step, level + cost - rule.burst), 0
  if must_fit and max_wait then
    fits_at = held_until - max_wait > now and min(held_until - max_wait, zero_at) or 0
  elseif must_fit then
    fits_at = min(dropped_at(rule, last_step, level + cost - rule.capacity), section.expiry)
  end
  if take and fits_at == 0 then level, zero_at = write(rule, section, last_step, level + cost) end
  return level, zero_at, fits_at, held_until
end

local function refund(rule, section, now, cost, _, has_drained)
  if has_drained then return end
  local last_step, level = read(rule, section, now)
  write(rule, section, last_step, max(level - cost, 0))
end

return { weigh = weigh, refund = refund }
