-- The sliding window. A section holds the current window's start, its cost, and the previous window's cost.
local import = ...
local muldiv, max = import('arithmetic'), math.max

local MOST_USAGE = 1e15

-- The section's numbers as of now, and the faded share of the previous window.
local function read(period, section, now)
  if section.expiry <= now then return now, 0, 0, 0 end
  local start, current, previous = section[1], section[2], section[3]
  if now - start >= period then start, current, previous = start + period, 0, current end
  return start, current, previous, (muldiv(previous, period - max(now - start, 0), 0, period))
end

-- The first instant at which the usage, which is now above `mark`, is down to it.
local function faded_to(period, start, current, previous, mark)
  if mark >= current then
    return start + period - (muldiv(mark - current + 1, period, -1, previous))
  end
  return start + 2 * period - (muldiv(mark + 1, period, -1, current))
end

local function zero_at(period, start, current, previous, share)
  return current + share > 0 and faded_to(period, start, current, previous, 0) or 0
end

local function weigh(rule, section, now, cost, must_fit, take)
  local period, fits_at = rule.period, 0
  local start, current, previous, share = read(period, section, now)
  if must_fit and current + share + cost > rule.capacity then
    take, fits_at = false, faded_to(period, start, current, previous, rule.capacity - cost)
  end
  if take then current = max(current + cost - max(current + share + cost - MOST_USAGE, 0), 0) end
  local expiry = zero_at(period, start, current, previous, share)
  if take then section[1], section[2], section[3], section.expiry = start, current, previous, expiry end
  return current + share, expiry, fits_at, 0
end

local function refund(rule, section, now, cost, at)
  local period = rule.period
  local start, current, previous = read(period, section, now)
  if not at or at >= start and at < start + period then
    current = max(current - cost, 0)
  elseif at >= start - period and at < start then
    previous = max(previous - cost, 0)
  else
    return
  end
  section[1], section[2], section[3] = start, current, previous
  section.expiry = zero_at(period, read(period, section, now))
end

return { weigh = weigh, refund = refund }
