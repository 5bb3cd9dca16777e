-- Takes a cost off a sliding log's live entries: off the newest or, given a time, off the oldest of that time's cell
-- that is not older than it. Gives the entries that are left, and their total.
local read, write = ...

return function(entries, width, newest, total, cell, cost, at)
  local offset = #entries + 1 - width
  while offset >= 1 and cost > 0 do
    local time, held = read(entries, offset, width, newest)
    local is_it = not at or time >= at and math.floor(time / cell) == math.floor(at / cell)
      and (offset == 1 or read(entries, offset - width, width, newest) < at)
    if is_it then
      local left = held > cost and write(time, held - cost, width) or ''
      entries = string.sub(entries, 1, offset - 1) .. left .. string.sub(entries, offset + width)
      total, cost = total - math.min(held, cost), at and 0 or cost - held
    end
    offset = offset - width
  end
  return entries, math.max(total, 0)
end
