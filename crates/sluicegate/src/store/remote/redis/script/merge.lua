-- Adds a backlog to a record: what a machine counted while it could not reach this server. The core's `backlog` module
-- does the same, and explains it. `docs/internals/formats.md` has the layouts.
--
-- This gives what `rewrite` does. Each change goes through `rewrite`, as a rule with a meter of its own.
local import, rewrite = ...
local unpack, pack, muldiv = struct.unpack, struct.pack, import('arithmetic')

local ADD, REFUND, REFUND_NEWEST, WITHDRAW = 1, 2, 3, 4
local FIRST_BUCKET = 5
local RECEIPTS, BLOCK_HISTORY, MAX_SENDERS = 8, 9, 256
local LONG_LABEL, SHORT_LABEL = 11, 12
local EXACT_LOG, MAX_DEBT = 128, 7300 * 86400e6
local METERS = { 'sliding_log', 'fixed_window', 'fixed_window', 'sliding_window', 'bucket', 'stepped_bucket' }

-- Also gives the history of blocks, if the backlog has one.
local function read_changes(text)
  local changes, at, history = {}, 9, nil
  if string.byte(text, at) == BLOCK_HISTORY then
    history = import('history')
    history.keeps_later, history.expiry, history.length, at = true, unpack('<xI7xxxxxxxxI8', text, at)
  end
  while at <= #text do
    local kind, leaky, action, hits, count, period, expiry, anchor, limit, time, cost =
      unpack('<BBBxI4I8I8I8I8I8I8I8', text, at)
    changes[#changes + 1] = {
      kind = kind, leaky = leaky, count = count + 0.0, period = period, capacity = count,
      cell = count <= EXACT_LOG and 1 or math.ceil(period / EXACT_LOG),
      max_level = math.min(muldiv(MAX_DEBT, count, 0, period), 1e15),
      action = action, expiry = expiry, anchor = anchor, time = time, cost = cost,
      hits = string.sub(text, at + 48, at + 47 + 16 * hits),
      first_label = limit > 0 and (kind == 1 and pack('<BI7', SHORT_LABEL, limit) or pack('<I8I8', LONG_LABEL, limit)),
    }
    at = at + 48 + 16 * hits
  end
  return changes, history
end

local function apply(change, bytes, body, ends, expiry, now)
  local meter, name = import(METERS[change.kind], import), METERS[change.kind]
  if change.action == ADD or change.action == REFUND and change.kind >= FIRST_BUCKET then
    local sign = change.action == ADD and 1 or -1
    return import('late_usage', import)[name](change, meter, bytes, body, ends, expiry, now, sign)
  end
  local cost, part = change.cost, nil
  if change.action == WITHDRAW and body and change.kind >= FIRST_BUCKET then
    -- Only what can't have drained since it was taken.
    if ends - body ~= 23 then return end
    local drained
    if name == 'bucket' then
      local since = math.max(unpack('<xI7', bytes, body), now)
      drained, part = muldiv(math.max(since - change.time, 0), change.count, 0, change.period)
    else
      local stepped = unpack('<I8', bytes, body)
      local last_step = stepped + math.floor(math.max(now - stepped, 0) / change.period) * change.period
      drained = math.ceil(math.max(last_step - change.time, 0) / change.period) * change.count
    end
    if drained >= cost then return 0 end
    cost = cost - drained
  end
  local at = change.action ~= REFUND_NEWEST and change.time or nil
  return meter(change, bytes, body, ends, expiry, now, -cost, nil, at, part)
end

-- A meter that adds a receipt, and makes no change if the record has it already.
local function receipt_meter(sender, sequence, expiry)
  return function(_, bytes, body, ends, _, now)
    local kept, last = {}, expiry
    if body and (ends + 1 - body) % 24 ~= 0 then return end
    for at = body or 1, ends, 24 do
      local its_sender, its_sequence, its_expiry = unpack('<I8I8I8', bytes, at)
      if its_expiry > now then
        if its_sender ~= sender then
          kept[#kept + 1] = string.sub(bytes, at, at + 23)
        elseif its_sequence >= sequence then
          return 0
        else
          expiry = math.max(expiry, its_expiry)
        end
        last = math.max(last, its_expiry)
      end
    end
    kept[#kept + 1] = pack('<I8I8I8', sender, sequence, expiry)
    local receipts = table.concat(kept, '', math.max(#kept - MAX_SENDERS + 1, 1))
    return 0, pack('<BI7I6H', RECEIPTS, last, 0, #receipts / 8) .. receipts, last
  end
end

return function(bytes, text, now, sender, sequence)
  local block_end, changes, history = unpack('<I8', text), read_changes(text)
  local last = math.max(block_end, history and history.expiry or 0)
  for _, change in ipairs(changes) do last = math.max(last, change.expiry) end
  if last <= now then return true end

  local merged, expiry
  local function step(rules, new_block_end)
    local is_sound, changed, its_expiry = rewrite(merged or bytes, rules, now, 0, nil, nil, new_block_end)
    if changed then merged, expiry = changed, its_expiry end
    return is_sound
  end
  if sequence >= 0 then
    if not step({ { kind = RECEIPTS, period = 0, meter = receipt_meter(sender, sequence, last) } }) then return end
    if not merged then return true end
  end
  if block_end > now then
    if not step({}) then return end
    if block_end > (bytes and unpack('<xI7', bytes) or 0) then step({}, block_end) end
  end
  if history and now < history.expiry and not step({ history }) then return end
  for _, change in ipairs(changes) do
    change.meter = apply
    if now < change.expiry and not step({ change }) then return end
  end
  return true, merged, expiry
end
