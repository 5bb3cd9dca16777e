-- Hands each rule's section of a record to the rule's meter, and puts the record together again.
-- `docs/formats.md` has the layout. A record stays a string throughout, because tables are slow to make.
--
-- A meter takes the rule, the record, where its live section's body begins (false for none) and ends, the
-- section's expiry, the time, and then `cost`, `unit` and `number`:
--   * With no cost it only looks. `number` is then a reservation's longest wait, or nil.
--   * A positive cost is taken. With a `unit`, only as many of those as fit are.
--   * A negative cost is given back. `number` is then when it was taken, or nil.
-- It gives the cost that fitted before, or nil if the section is damaged; and for a change, the section and its expiry.
--
-- This gives whether the record is sound and, if it changed, its bytes, its expiry and its expiry before. A running
-- block refuses a `unit`. `block_end` replaces the record's, and `frees` gets what each meter gave. Both may be nil.
local import = ...

return function(bytes, rules, now, cost, unit, number, block_end, frees)
  local unpack, size = struct.unpack, bytes and #bytes or 8
  local version, old_expiry, is_changed = 1, 0, block_end ~= nil
  if bytes then
    if size < 8 or size % 8 ~= 0 then return false end
    version, old_expiry = unpack('<BI7', bytes)
    if version ~= 1 and version ~= 2 or old_expiry >= 2 ^ 53 then return false end
    if unit and old_expiry > now then return true end
  end
  block_end = block_end or old_expiry
  local expiry = block_end > now and block_end or 0
  local result = expiry > 0 and struct.pack('<BI7', version, expiry)
    or version == 2 and '\2\0\0\0\0\0\0\0' or '\1\0\0\0\0\0\0\0'

  -- Sections are written in the order of their rules, so each is looked for first where the last one ended.
  local found, next_at = 8, 9
  for i = 1, #rules do
    local rule, body, ends, its_expiry = rules[i], false, 0, 0
    local at, left = next_at, size - 8
    while left > 0 do
      if at > size then at = 9 end
      if at + 15 > size then return false end
      local kind, expires, period, words = unpack('<BI7I6H', bytes, at)
      local after = at + 16 + words * 8
      if after > size + 1 or expires >= 2 ^ 53 then return false end
      if kind == rule.kind and period == rule.period then
        found, next_at = found + after - at, after
        if expires > now then body, ends, its_expiry = at + 16, after - 1, expires end
        if expires > old_expiry then old_expiry = expires end
        break
      end
      at, left = after, left - (after - at)
    end

    local free, section, new_expiry = rule.meter(rule, bytes, body, ends, its_expiry, now, cost, unit, number)
    if not free then return false end
    if frees then frees[i] = free end
    if section then
      is_changed, its_expiry = true, new_expiry
      -- Only readers of version 2 know packed logs.
      if version == 1 and rule.kind == 1 then version, result = 2, '\2' .. string.sub(result, 2) end
    elseif unit then
      return true
    end
    if its_expiry > now and (cost or is_changed) then
      result = result .. (section or string.sub(bytes, body - 16, ends))
      if its_expiry > expiry then expiry = its_expiry end
    end
  end

  if found < size then
    local others, last = import('others')(bytes, rules, now)
    if not others then return false end
    result, expiry, old_expiry = result .. others, math.max(expiry, last), nil
  end
  return true, is_changed and result, expiry, old_expiry
end
