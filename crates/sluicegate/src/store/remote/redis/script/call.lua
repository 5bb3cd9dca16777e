-- Any call: an edit, or a decision over one or more records, all or nothing.
local rewrite, keep, reply, read_step = ...

local CONSUME, RESERVE, CHARGE, REFUND, WITHDRAW, BLOCK = 1, 2, 3, 4, 5, 6
-- Added to a decision's action: it neither refuses the call's other items nor depends on them.
local APART = 16
local FIRST_BUCKET = 5

-- Gives what `rewrite` does.
local function edit(action, bytes, rules, now, cost, number)
  if action == BLOCK then
    return rewrite(bytes, rules, now, nil, nil, nil, number == 0 and 0 or now + number)
  elseif action == REFUND or action == WITHDRAW then
    local at, timely = number >= 0 and number or nil, {}
    for _, rule in ipairs(rules) do
      -- Once even a full bucket would have drained, a refund would free others' cost.
      local is_late = action == REFUND and at and rule.kind >= FIRST_BUCKET and now - at >= rule.refill_time
      if not is_late then timely[#timely + 1] = rule end
    end
    return rewrite(bytes, timely, now, -cost, nil, at)
  end
  return true, '\1\0\0\0\0\0\0\0', 0
end

-- How many times the cost may be taken; nil for a bad record. If the call starts a block, also that block's end, and
-- how long it is remembered after that. Last comes whether it is a refusal that changes a label.
local function weigh(action, bytes, rules, now, cost, max_wait)
  local frees, fitting, block, memory = {}, math.huge, action == CHARGE and rules.zero_block or 0, 0
  local history, number = rules.history, action == RESERVE and max_wait or nil
  if history then history.length = nil end
  if not rewrite(bytes, rules.with_history or rules, now, nil, nil, number, nil, frees) then return end
  for i = 1, #rules do
    local free, rule = frees[i], rules[i]
    if action ~= CHARGE and cost > 0 then fitting = math.min(fitting, math.floor(free / cost)) end
    if action == CHARGE and free <= cost or action == CONSUME and cost > 0 and free < cost then
      block = math.max(block, rule.block)
      if rule.block_max then
        block, memory = math.max(block, math.min(2 * history.last, rule.block_max)), math.max(memory, rule.block_max)
      end
    end
  end
  local is_blocked = bytes and struct.unpack('<xI7', bytes) > now
  if is_blocked and action ~= CHARGE then fitting = 0 end
  if block == 0 or is_blocked then return fitting, nil, nil, fitting < 1 and not is_blocked and frees.is_stale end
  return fitting, now + block, memory > 0 and memory or nil
end

return function(first, count, now, timing)
  local fittings, block_ends, memories, relabels, all_fit, has_failed = {}, {}, {}, {}, true, false
  for step = first, first + count - 1 do
    local action, key, bytes, rules, _, cost, number = read_step(step)
    if action % APART > CHARGE then
      local is_sound, changed, expiry, old_expiry = edit(action, bytes, rules, now, cost, number)
      if not is_sound then reply[#reply + 1] = step end
      return changed and keep(key, changed, expiry, old_expiry, now, timing)
    elseif rules.to and (now < rules.from or now >= rules.to) then
      reply[#reply + 1] = -step
      return
    end
    fittings[step], block_ends[step], memories[step], relabels[step] =
      weigh(action % APART, bytes, rules, now, cost, number)
    if not fittings[step] then reply[#reply + 1] = step end
    if action < APART then
      has_failed = has_failed or not fittings[step]
      all_fit = all_fit and not has_failed and fittings[step] >= 1
    end
  end
  if has_failed then return end

  for step = first, first + count - 1 do
    local action, key, bytes, rules, times, cost = read_step(step)
    local taken = (all_fit or action >= APART) and math.min(fittings[step] or 0, times) * cost or 0
    local block_end, memory, history = block_ends[step], memories[step], rules.history
    if taken > 0 or block_end or relabels[step] then
      if history then history.length, history.expiry = memory and block_end - now, memory and block_end + memory end
      local _, changed, expiry, old_expiry = rewrite(
        bytes, rules.with_history or rules, now, taken > 0 and taken or nil, nil, nil, block_end, nil, relabels[step])
      if changed then keep(key, changed, expiry, old_expiry, now, timing) end
    end
  end
end
