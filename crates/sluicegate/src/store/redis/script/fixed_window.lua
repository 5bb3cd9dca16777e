-- The fixed window. A section holds the window's start and its cost, and expires at its end.
--
-- Every meter has these two functions. `weigh` gives the usage, when that is zero, when the cost fits (0 for
-- now) and until when the call is held. If it may `take`, and the cost fits or needn't, it does that first.
local MOST_USAGE = 1e15

local function weigh(rule, section, now, cost, must_fit, take)
  local used, ends = 0, 0
  if section.expiry > now then used, ends = section[2], section.expiry end
  if must_fit and used + cost > rule.capacity then return used, ends, ends, 0 end
  if not take then return used, ends, 0, 0 end

  local edges = rule.edges
  if ends == 0 and edges then
    local unit = now < edges[2] and 1 or now < edges[3] and 2 or 3
    section[1], ends = edges[unit], edges[unit + 1]
  elseif ends == 0 then
    section[1], ends = now, now + rule.period
  end
  used = used + cost
  if used > MOST_USAGE then used = MOST_USAGE end
  section[2], section.expiry = used, ends
  return used, ends, 0, 0
end

local function refund(_, section, _, cost, at)
  if at and (at < section[1] or at >= section.expiry) then return end
  section[2] = section[2] - cost
  if section[2] <= 0 then section.expiry = 0 end
end

return { weigh = weigh, refund = refund }
