-- Takes a cost off a sliding log's live entries: off the newest or, given a time, off the oldest of that time's cell
-- that is not older than it. Gives the entries that are left, and their total.
return function(entries, total, cell, cost, at)
  local offset = #entries - 15
  while offset >= 1 and cost > 0 do
    local time, held = struct.unpack('<I8I8', entries, offset)
    local is_it = not at or time >= at and math.floor(time / cell) == math.floor(at / cell)
      and (offset == 1 or struct.unpack('<I8', entries, offset - 16) < at)
    if is_it then
      local left = held > cost and struct.pack('<I8I8', time, held - cost) or ''
      entries = string.sub(entries, 1, offset - 1) .. left .. string.sub(entries, offset + 16)
      total, cost = total - math.min(held, cost), at and 0 or cost - held
    end
    offset = offset - 16
  end
  return entries, math.max(total, 0)
end
