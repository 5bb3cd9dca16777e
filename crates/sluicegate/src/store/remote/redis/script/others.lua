-- The live sections of a record that none of a limiter's rules counts in, less the first to expire if the record
-- would have more than 32. Gives their bytes and their last expiry, or nil if the record is damaged.
-- A label goes with the section before it, and loses its limit if the record `is_hit`.
local LONG_LABEL, SHORT_LABEL = 11, 12

return function(bytes, rules, now, is_hit)
  local sections, expiries, at, kept_until = {}, {}, 9, nil
  while at <= #bytes do
    if at + 15 > #bytes then return end
    local kind, expiry, period, words = struct.unpack('<BI7I6H', bytes, at)
    local after, is_kept = at + 16 + words * 8, expiry > now
    if after > #bytes + 1 or expiry >= 2 ^ 53 or kind == SHORT_LABEL then return end
    for _, rule in ipairs(rules) do
      is_kept = is_kept and not (rule.kind == kind and rule.period == period)
    end
    local section = string.sub(bytes, at, after - 1)
    if string.byte(bytes, after) == SHORT_LABEL then
      section = section .. (is_hit and struct.pack('<I8', SHORT_LABEL) or string.sub(bytes, after, after + 7))
      after = after + 8
    end
    if kind == LONG_LABEL and expiry == 0 and kept_until == at then
      if is_hit then section = struct.pack('<I8I6', LONG_LABEL, 0) .. string.sub(section, 15) end
      sections[#sections] = sections[#sections] .. section
    elseif is_kept then
      kept_until = after
      sections[#sections + 1], expiries[#expiries + 1] = section, expiry
    end
    at = after
  end
  while #sections + #rules > 32 do
    local first = 1
    for i = 2, #expiries do
      if expiries[i] < expiries[first] then first = i end
    end
    table.remove(sections, first)
    table.remove(expiries, first)
  end
  return table.concat(sections), math.max(0, (table.unpack or unpack)(expiries))
end
