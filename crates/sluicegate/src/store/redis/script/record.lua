-- A record as bytes and as a table. `docs/formats.md` has the layout.
--
-- The table is a list of sections, with `block_end`; `written`, the time of its last change in this batch;
-- and `fault` if it can't be used. A section has `kind`, `period`, `expiry`, its body's numbers at 1 to 3
-- and, for a log or an unknown kind, bytes in `rest`.
local pack, unpack, sub = struct.pack, struct.unpack, string.sub

local VERSION, MOST_SECTIONS = 1, 32
local DAMAGED, OTHER_VERSION = 2, 3
local LOG, ALIGNED_WINDOW, SLIDING_WINDOW, BUCKET, STEPPED_BUCKET = 1, 3, 4, 5, 6
-- Doubles are exact below this, and no sound number reaches it.
local EXACT = 2 ^ 53

-- `nil` if it is damaged. A log keeps its total, its newest entry's cost, and the older entries' bytes.
local function read_section(bytes, at, kind, expiry, period, words)
  local first, second, third, leaky, rest = 0, 0, 0, 0, nil
  if kind == LOG then
    if words < 4 then return end
    local first_slot, entries, newest
    first, first_slot, entries = unpack('<I8I4I4', bytes, at)
    newest, second = unpack('<I8I8', bytes, at + words * 8 - 16)
    if first_slot ~= 0 or words ~= 2 + 2 * entries or newest + period ~= expiry then return end
    rest = sub(bytes, at + 16, at + words * 8 - 17)
  elseif kind > STEPPED_BUCKET or kind < LOG then
    rest = sub(bytes, at, at + words * 8 - 1)
  elseif words ~= (kind <= ALIGNED_WINDOW and 2 or 3) then
    return
  elseif kind <= ALIGNED_WINDOW then
    first, second = unpack('<I8I8', bytes, at)
  elseif kind == BUCKET then
    leaky, first, second, third = unpack('<BI7I8I8', bytes, at)
    if third >= period then return end
  else
    first, second, third = unpack('<I8I8I8', bytes, at)
    if kind == SLIDING_WINDOW and expiry > first + 2 * period then return end
  end
  if first >= EXACT or second >= EXACT or third >= EXACT or expiry >= EXACT then return end
  return { first, second, third, leaky, kind = kind, period = period, expiry = expiry, rest = rest }
end

-- Takes what GET gave: a string, false for no key, or an error for a key of another type.
local function decode(bytes)
  if not bytes then return { block_end = 0, life = 0, written = false } end
  local version, block_end
  if type(bytes) == 'string' and #bytes >= 8 and #bytes % 8 == 0 then
    version, block_end = unpack('<BI7', bytes)
  end
  if version == VERSION and block_end < EXACT then
    local record, at = { false, block_end = block_end, life = 0, written = false, found = true }, 9
    record[1] = nil
    while at + 15 <= #bytes do
      local kind, expiry, period, words, body = unpack('<BI7I6H', bytes, at)
      local section = body + words * 8 - 1 <= #bytes and read_section(bytes, body, kind, expiry, period, words)
      if not section then break end
      record[#record + 1], at = section, body + words * 8
    end
    if at > #bytes then return record end
  end
  local fault = version and version ~= VERSION and OTHER_VERSION or DAMAGED
  return { block_end = 0, life = 0, written = false, fault = fault, version = version or 0 }
end

local function write_section(section)
  local kind, expiry, period, rest = section.kind, section.expiry, section.period, section.rest
  if kind == LOG then
    local entries = #rest / 16 + 1
    return pack('<BI7I6HI8I4I4', kind, expiry, period, 2 + 2 * entries, section[1], 0, entries)
      .. rest .. pack('<I8I8', expiry - period, section[2])
  elseif kind > STEPPED_BUCKET or kind < LOG then
    return pack('<BI7I6H', kind, expiry, period, #rest / 8) .. rest
  elseif kind <= ALIGNED_WINDOW then
    return pack('<BI7I6HI8I8', kind, expiry, period, 2, section[1], section[2])
  elseif kind == BUCKET then
    return pack('<BI7I6HBI7I8I8', kind, expiry, period, 3, section[4], section[1], section[2], section[3])
  end
  return pack('<BI7I6HI8I8I8', kind, expiry, period, 3, section[1], section[2], section[3])
end

-- Drops the first to expire of the sections that no rule of this batch has used.
local function make_room(record, now)
  while true do
    local live, first = 0, nil
    for _, section in ipairs(record) do
      if section.expiry > now then
        live = live + 1
        if not section.is_used and not (first and first.expiry <= section.expiry) then first = section end
      end
    end
    if live <= MOST_SECTIONS or not first then return end
    first.expiry = 0
  end
end

-- The bytes, without expired sections, and the instant from which they hold nothing.
local function encode(record, now)
  if record.written and #record > MOST_SECTIONS then make_room(record, now) end
  local bytes, expiry = pack('<BI7', VERSION, record.block_end), record.block_end
  for i = 1, #record do
    local section = record[i]
    if section.expiry > now then
      bytes = bytes .. write_section(section)
      if section.expiry > expiry then expiry = section.expiry end
    end
  end
  return bytes, expiry
end

-- The section that a rule counts in. A new one has expired already, so it is stored only once it is written.
local function section_for(record, rule)
  local kind, period, found = rule.kind, rule.period, nil
  for i = 1, #record do
    local section = record[i]
    if section.kind == kind and section.period == period then
      found = section
      break
    end
  end
  if not found then
    found = { 0, 0, 0, 0, kind = kind, period = period, expiry = 0, rest = nil }
    record[#record + 1] = found
  end
  if #record > MOST_SECTIONS / 2 then found.is_used = true end
  return found
end

return decode, encode, section_for
