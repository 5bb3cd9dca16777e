-- One call over one or more records, all or nothing: what is taken, and which blocks start.
--
-- For each item the reply gets its status, its block's end before the call, the time, and a reading of
-- each rule. The core works out from those what to tell the caller.
local section_for = ...
local pack = struct.pack

local LOOK, CONSUME, RESERVE, CHARGE = 0, 1, 2, 3
local UNCHANGED, CHANGED = 0, 1
-- When a meter takes the cost.
local NEVER, IF_IT_FITS, ALWAYS = 0, 1, 2

-- Reads each rule into the reply after `at`. Says whether one refuses, and gives the longest block among
-- those that do or, for a charge, among those with nothing left.
local function measure(item, now, max_wait, take, reply, at)
  local rules, refuses, block = item.rules, false, 0
  for i = 1, #rules do
    local rule = rules[i]
    local used, zero_at, fits_at, held_until = 0, 0, 0, 0
    if rule.count > 0 then
      local must_fit = item.cost > 0 and take ~= ALWAYS and item.step ~= CHARGE
      used, zero_at, fits_at, held_until =
        rule.meter.weigh(rule, section_for(item.record, rule), now, item.cost, must_fit, take ~= NEVER, max_wait)
    end
    refuses = refuses or fits_at > 0
    if rule.block > block and (fits_at > 0 or item.step == CHARGE and used >= rule.capacity) then
      block = rule.block
    end
    reply[at + i] = pack('<dddd', used, zero_at, fits_at, held_until)
  end
  return refuses, block
end

local function settle(item, now, is_taken, block, reply, at)
  local record = item.record
  reply[at] = pack('<ddd', is_taken and CHANGED or UNCHANGED, record.block_end, now)
  if is_taken then record.written = now end
  if block > 0 and record.block_end <= now and item.step ~= LOOK and item.step ~= RESERVE then
    record.block_end, record.written = now + block, now
  end
end

return function(items, count, now, max_wait, withheld, reply)
  if max_wait < 0 then max_wait = nil end

  -- The commonest call takes one pass.
  local lone = items[1]
  if count == 1 and #lone.rules == 1 and lone.step == CONSUME and lone.cost > 0 and not withheld
    and not lone.record.fault and lone.record.block_end <= now
  then
    local at = #reply + 1
    reply[at] = ''
    local refuses, block = measure(lone, now, nil, IF_IT_FITS, reply, at)
    return settle(lone, now, not refuses, block, reply, at)
  end

  local all_fit, has_fault = not withheld, false
  for i = 1, count do
    local item = items[i]
    local record = item.record
    item.at = #reply + 1
    if record.fault then
      reply[item.at] = pack('<ddd', record.fault, record.version, now)
      has_fault = has_fault or not item.apart
    else
      reply[item.at] = ''
      item.refuses, item.block = measure(item, now, max_wait, NEVER, reply, item.at)
      item.refuses = item.step ~= CHARGE and (item.refuses or record.block_end > now)
      all_fit = all_fit and (item.apart or not item.refuses)
    end
  end
  for i = 1, count do
    local item = items[i]
    if not item.record.fault then
      local block = has_fault and 0 or item.block
      local is_taken = item.step ~= LOOK and item.cost > 0 and not has_fault and not item.refuses
        and (all_fit or item.apart)
      if is_taken then
        block = select(2, measure(item, now, max_wait, ALWAYS, reply, item.at))
      end
      settle(item, now, is_taken, block, reply, item.at)
    end
  end
end
