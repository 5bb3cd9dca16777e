-- The sliding log. A section holds the total, the newest entry's cost, and in `rest` the older entries' bytes,
-- oldest first. The newest entry's time is a period before the expiry. Only the entries that matter are unpacked.
local pack, unpack, sub, floor = struct.pack, struct.unpack, string.sub, math.floor

local MOST_USAGE, MOST_ENTRIES, ENTRY = 1e15, 256, 16

-- The live entries' total, and where in `rest` they begin.
local function read(period, section, now)
  local total, rest, from = section[1], section.rest, 1
  while from <= #rest do
    local time, cost = unpack('<I8I8', rest, from)
    if now < time + period then break end
    total, from = total - cost, from + ENTRY
  end
  return total > 0 and total or 0, from
end

-- When entries that hold `excess` have expired.
local function freed_at(period, section, from, excess)
  local rest = section.rest
  for at = from, #rest, ENTRY do
    local time, cost = unpack('<I8I8', rest, at)
    if cost >= excess then return time + period end
    excess = excess - cost
  end
  return section.expiry
end

local function weigh(rule, section, now, cost, must_fit, take)
  local period = rule.period
  if section.expiry <= now then
    if not take then return 0, 0, 0, 0 end
    section[1], section[2], section.rest, section.expiry = cost, cost, '', now + period
    return cost, now + period, 0, 0
  end
  local total, from = read(period, section, now)
  if must_fit and total + cost > rule.capacity then
    return total, section.expiry, freed_at(period, section, from, total + cost - rule.capacity), 0
  end
  if not take then return total, section.expiry, 0, 0 end

  if total + cost > MOST_USAGE then cost = math.max(MOST_USAGE - total, 0) end
  local rest, newest = from > 1 and sub(section.rest, from) or section.rest, section.expiry - period
  if now - newest <= now % rule.cell or #rest / ENTRY + 1 >= MOST_ENTRIES then
    section[2] = section[2] + cost
    if now > newest then newest = now end
  elseif cost > 0 then
    rest, section[2], newest = rest .. pack('<I8I8', newest, section[2]), cost, now
  end
  section[1], section.rest, section.expiry = total + cost, rest, newest + period
  return total + cost, newest + period, 0, 0
end

local function refund(rule, section, now, cost, at)
  local period, cell = rule.period, rule.cell
  local total, from = read(period, section, now)
  local entries = sub(section.rest, from) .. pack('<I8I8', section.expiry - period, section[2])
  local offset = #entries - ENTRY + 1
  while offset >= 1 and cost > 0 do
    local time, held = unpack('<I8I8', entries, offset)
    -- With a time, the one entry to reduce is the oldest of that cell that is not older than it.
    local is_it = not at or time >= at and floor(time / cell) == floor(at / cell)
      and (offset == 1 or unpack('<I8', entries, offset - ENTRY) < at)
    if is_it then
      local left = held > cost and pack('<I8I8', time, held - cost) or ''
      entries = sub(entries, 1, offset - 1) .. left .. sub(entries, offset + ENTRY)
      total, cost = total - math.min(held, cost), at and 0 or cost - held
    end
    offset = offset - ENTRY
  end
  if entries == '' then
    section.expiry = 0
    return
  end
  local newest, held = unpack('<I8I8', entries, #entries - ENTRY + 1)
  section[1], section[2], section.expiry = math.max(total, 0), held, newest + period
  section.rest = sub(entries, 1, -ENTRY - 1)
end

return { weigh = weigh, refund = refund }
