-- Hands each rule's section of a record to the rule's meter, and puts the record together again.
-- `docs/internals/formats.md` has the layout. A record stays a string throughout, because tables are slow to make.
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
--
-- A section keeps its label, unless cost is taken or a `unit` refused: it then gets its rule's. `frees.is_stale` is set
-- if that would change a label, and `relabels` asks for that change alone. A section that a backlog begins gets the
-- rule's `first_label`.
local import = ...
local LONG_LABEL, SHORT_LABEL = 11, 12

return function(bytes, rules, now, cost, unit, number, block_end, frees, relabels)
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
  local found, next_at, is_hit = 8, 9, false
  for i = 1, #rules do
    local rule, body, ends, its_expiry, label = rules[i], false, 0, 0, ''
    local at, left = next_at, size - 8
    while left > 0 do
      if at > size then at = 9 end
      if at + 15 > size then return false end
      local kind, expires, period, words = unpack('<BI7I6H', bytes, at)
      local after = at + 16 + words * 8
      if after > size + 1 or expires >= 2 ^ 53 then return false end
      local tag, beyond = string.byte(bytes, after), after
      if tag == SHORT_LABEL then
        beyond = after + 8
      elseif tag == LONG_LABEL and after + 15 <= size then
        beyond = after + 16 + unpack('<H', bytes, after + 14) * 8
        if beyond > size + 1 then return false end
      end
      if kind == rule.kind and period == rule.period then
        found, next_at, label = found + beyond - at, beyond, string.sub(bytes, after, beyond - 1)
        if expires > now then body, ends, its_expiry = at + 16, after - 1, expires end
        if expires > old_expiry then old_expiry = expires end
        break
      end
      at, left = beyond, left - (beyond - at)
    end

    local free, section, new_expiry = rule.meter(rule, bytes, body, ends, its_expiry, now, cost, unit, number)
    if not free then return false end
    local own = rule.label
    -- A rule with no alias leaves the stored one.
    if body and own and #own <= 16 and #label > 16 then
      own = struct.pack('<I8I6', LONG_LABEL, rule.capacity) .. string.sub(label, 15)
    end
    local is_stale = label ~= own and body and own
    if frees then frees[i], frees.is_stale = free, frees.is_stale or is_stale end
    if section then
      local hit_label = cost and cost > 0 and own
      is_changed, its_expiry, is_hit = true, new_expiry, is_hit or hit_label
      label = hit_label or body and label or rule.first_label or ''
    elseif is_stale and (unit or relabels) then
      is_changed, label = true, own
    elseif unit then
      return true
    end
    -- Only readers of version 2 know packed logs and short labels.
    if version == 1 and rule.kind == 1 and (section or label == rule.label) then
      version, result = 2, '\2' .. string.sub(result, 2)
    end
    if its_expiry > now and (cost or is_changed or relabels) then
      result = result .. (section or string.sub(bytes, body - 16, ends)) .. label
      if its_expiry > expiry then expiry = its_expiry end
    end
  end

  if found < size then
    local others, last = import('others')(bytes, rules, now, is_hit)
    if not others then return false end
    result, expiry, old_expiry = result .. others, math.max(expiry, last), nil
  end
  return true, is_changed and result, expiry, old_expiry
end
