-- The history of blocks under `block_max=`, as a rule with a meter of its own. `blocking.rs` in the core explains it.
--
-- The meter leaves the last block's length in `last`, which is 0 for none. If the rule has been given a `length` and an
-- `expiry`, it writes those. With `keeps_later` it does so only if they outlast what the record has.
local BLOCK_HISTORY = 9

local function meter(history, bytes, body, ends, expiry)
  if body and ends - body ~= 7 then return end
  history.last = body and struct.unpack('<I8', bytes, body) or 0
  if not history.length or history.keeps_later and history.expiry <= expiry then return 0 end
  expiry = math.max(history.expiry, expiry + 1)
  return 0, struct.pack('<BI7I6HI8', BLOCK_HISTORY, expiry, 0, 1, history.length), expiry
end

return { kind = BLOCK_HISTORY, period = 0, meter = meter }
