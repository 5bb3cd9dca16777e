-- Replaces a process's ticket, as `ticket.rs` in the core does. `leases.lua` calls this, and makes the change.
--
-- An id is 11 hex digits of arrival time, and 5 of the process's tag. This gives the earliest arrival among the other
-- live tickets or else 0, their number, and the process's own ticket if it has one.
local key, after_now, id = ...
local earliest, others, own = nil, 0, nil
for _, ticket in ipairs(redis.call('ZRANGE', key, after_now, '+inf', 'BYSCORE')) do
  if string.sub(ticket, 12) == string.sub(id, 12) then
    own = ticket
  else
    local high, low = tonumber(string.sub(ticket, 1, 6), 16), tonumber(string.sub(ticket, 7, 11), 16)
    local arrival = (high or 0) * 16 ^ 5 + (low or 0)
    earliest, others = math.min(earliest or arrival, arrival), others + 1
  end
end
return math.floor(earliest or 0), others, own
