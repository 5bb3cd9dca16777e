-- The live sections of a record that none of a limiter's rules counts in, less the first to expire if the record
-- would have more than 32. Gives their bytes and their last expiry, or nil if the record is damaged.
return function(bytes, rules, now)
  local sections, expiries, at = {}, {}, 9
  while at <= #bytes do
    if at + 15 > #bytes then return end
    local kind, expiry, period, words = struct.unpack('<BI7I6H', bytes, at)
    local after, is_kept = at + 16 + words * 8, expiry > now
    if after > #bytes + 1 or expiry >= 2 ^ 53 then return end
    for _, rule in ipairs(rules) do
      is_kept = is_kept and not (rule.kind == kind and rule.period == period)
    end
    if is_kept then
      sections[#sections + 1], expiries[#expiries + 1] = string.sub(bytes, at, after - 1), expiry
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
