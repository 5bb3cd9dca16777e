-- Makes a sliding log's section, as narrow as it can be, of the times and costs from `first` to `last`.
local write, narrowest, section = ...
local unpack = table.unpack or unpack

return function(period, total, times, costs, first, last)
  local width, entries, newest = narrowest(period, math.max(unpack(costs, first, last))), {}, times[last]
  -- Entries are further apart than a period only if the clock has stepped back.
  local earliest = newest + 1 - (width == 4 and 2 ^ 26 or width == 8 and 2 ^ 40 or math.huge)
  for i = first, last do entries[#entries + 1] = write(math.max(times[i], earliest), costs[i], width) end
  return section(period, newest, total, #entries, width, table.concat(entries), '')
end
