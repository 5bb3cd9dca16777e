-- Runs a batch of calls. `batch.rs` is the other end.
--
-- ARGV[1] is the calls, the later arguments are sets of rules, and each call's items take the next keys.
-- A script that fails is not rolled back, so each record is read once, changed here, and written last.
local import = ...
local pack, unpack = struct.pack, struct.unpack

local CHARGE, REFUND, WITHDRAW, BLOCK, RESET = 3, 4, 5, 6, 7
local UNCHANGED, CHANGED, OTHER_CALENDAR = 0, 1, 4
local ALIGNED_WINDOW = 3
-- A pinned time that is further than this from the server's comes from a clock that is wrong.
local MOST_SKEW = 1000000

local decode, encode, section_for = import('record')
local decide = import('decide', section_for)

local meters = {}
local function meter_for(kind)
  local name = kind == 1 and 'sliding_log' or kind <= ALIGNED_WINDOW and 'fixed_window'
    or kind == 4 and 'sliding_window' or kind == 5 and 'bucket' or 'stepped_bucket'
  meters[kind] = import(name, import)
  return meters[kind]
end

-- The times from `rules.from` until `rules.to` are those that its calendars cover.
local rule_sets = {}
local function read_rules(position)
  local text, at, rules = ARGV[position + 2], 1, { from = 0, to = math.huge }
  while at <= #text do
    local kind, leaky, count, period, capacity, burst, block, cell, max_level, refill_time
    kind, leaky, count, period, capacity, burst, block, cell, max_level, refill_time, at =
      unpack('<dddddddddd', text, at)
    local edges
    if kind == ALIGNED_WINDOW then
      edges, at = { unpack('<dddd', text, at) }, at + 32
      rules.from, rules.to = math.max(rules.from, edges[1]), math.min(rules.to, edges[4])
    end
    rules[#rules + 1] = {
      kind = kind, leaky = leaky, count = count, period = period, capacity = capacity, burst = burst,
      block = block, cell = cell, max_level = max_level, refill_time = refill_time, edges = edges,
      meter = meters[kind] or meter_for(kind),
    }
  end
  rule_sets[position] = rules
  return rules
end

-- Gives the step's status, its number and, for a read, the record.
local function edit(item, now, number)
  local record, step = item.record, item.step
  if step == RESET then
    for i = #record, 1, -1 do record[i] = nil end
    record.block_end, record.fault, record.written = 0, nil, now
  elseif record.fault then
    return record.fault, record.version
  elseif step == BLOCK then
    record.block_end, record.written = number == 0 and 0 or now + number, now
  elseif step == REFUND or step == WITHDRAW then
    local at = number >= 0 and number or nil
    for _, rule in ipairs(item.rules) do
      local section = section_for(record, rule)
      if rule.count > 0 and section.expiry > now then
        local has_drained = step == REFUND and at and now - at >= rule.refill_time
        rule.meter.refund(rule, section, now, item.cost, at, has_drained)
        record.written = now
      end
    end
  else
    local bytes = encode(record, now)
    return UNCHANGED, #bytes, bytes
  end
  return record.found and CHANGED or UNCHANGED, 0
end

local clock = redis.call('TIME')
clock = clock[1] * 1000000 + clock[2]

local calls, at, taken_keys = ARGV[1], 1, 0
local records, keys, items, reply = {}, {}, {}, {}
while at <= #calls do
  local count, withheld, now, life, number
  count, withheld, now, life, number, at = unpack('<BBddd', calls, at)
  if life == 0 and (now < clock - MOST_SKEW or now > clock + MOST_SKEW) then now = clock end
  local has_calendars = true
  for i = 1, count do
    local step, apart, position, cost
    step, apart, position, cost, at = unpack('<BBHd', calls, at)
    local key = KEYS[taken_keys + i]
    local record = records[key]
    if not record then
      local bytes = redis.pcall('GET', key)
      if type(bytes) == 'table' and not string.find(bytes.err, 'WRONGTYPE', 1, true) then return bytes end
      record = decode(bytes)
      records[key], keys[#keys + 1] = record, key
    end
    if life > record.life then record.life = life end
    local rules = rule_sets[position] or read_rules(position)
    if now < rules.from or now >= rules.to then has_calendars = false end
    local item = items[i]
    if item then
      item.step, item.apart, item.record, item.rules, item.cost = step, apart == 1, record, rules, cost
    else
      items[i] = { step = step, apart = apart == 1, record = record, rules = rules, cost = cost,
        at = 0, refuses = false, block = 0 }
    end
  end
  taken_keys = taken_keys + count

  if not has_calendars then
    reply[#reply + 1] = string.rep(pack('<ddd', OTHER_CALENDAR, 0, clock), count)
  elseif count > 0 and items[1].step <= CHARGE then
    decide(items, count, now, number, withheld == 1, reply)
  elseif count > 0 then
    local status, detail, bytes = edit(items[1], now, number)
    reply[#reply + 1] = pack('<ddd', status, detail, now) .. (bytes or '')
  end
end

for i = 1, #keys do
  local record = records[keys[i]]
  local now = record.written
  if now then
    local bytes, expiry = encode(record, now)
    local result
    if expiry > now then
      -- A little over, because the server times a key from a slightly earlier reading of its clock.
      local millis = math.floor(math.max(expiry - now, record.life) / 1000) + 10
      result = redis.pcall('SET', keys[i], bytes, 'PX', string.format('%d', millis))
    else
      result = redis.pcall('DEL', keys[i])
    end
    if type(result) == 'table' and result.err then return result end
  end
end
return table.concat(reply)
