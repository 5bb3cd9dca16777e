-- Runs a batch's steps, from the one after `done`, on the values in `reply`. Then it writes the changed records.
local import, reply, calls, done, clock, MANUAL_LIFE = ...
local unpack, redis, keys = struct.unpack, redis, KEYS

local STEP, STEP_SIZE = '<BBBHHHddd', 33
local CONSUME, MERGE, SWAP, PINNED, MANUAL, FOR_EVER = 1, 8, 9, 1, 2, 1e300

local read_rules, rewrite = import('rules', import), import('rewrite', import)
-- A table that is made with one element doesn't have to grow for a batch of one.
local at, rule_sets, run_call, merge = done * STEP_SIZE + 1, { false }, nil, nil
-- The changed records, and how long each is to live; `true` where that stays as it is.
local records, lives = { false }, { false }
local function keep(key, bytes, expiry, old_expiry, now, timing)
  records[key] = bytes
  if timing == MANUAL and expiry > now then
    lives[key] = math.max(expiry - now, MANUAL_LIFE)
  else
    lives[key] = expiry == old_expiry and expiry > now and (lives[key] or true) or expiry - now
  end
end

while at + STEP_SIZE <= #calls do
  local action, items, timing, key, position, times, cost, now, sequence = unpack(STEP, calls, at)
  -- A pinned time that is more than a second from the server's comes from a clock that is wrong.
  if timing ~= MANUAL and (timing ~= PINNED or math.abs(now - clock) > 1000000) then now = clock end
  local rules = rule_sets[position] or action ~= MERGE and action ~= SWAP and read_rules(rule_sets, position)

  if action == SWAP then
    local old = records[key] or reply[key + 1]
    if sequence == (old and #old >= 32 and unpack('<I8', old, 25) or 0) then
      records[key], lives[key] = ARGV[position + 1], FOR_EVER
    end
  elseif action == MERGE or action == CONSUME and items == 1 and rules.is_plain then
    local is_sound, bytes, expiry, old_expiry
    if rules then
      -- The commonest call takes one pass, however many times it is made.
      is_sound, bytes, expiry, old_expiry = rewrite(records[key] or reply[key + 1], rules, now, cost * times, cost)
    else
      merge = merge or import('merge', import, rewrite)
      is_sound, bytes, expiry = merge(records[key] or reply[key + 1], ARGV[position + 1], now, cost, sequence)
    end
    if not is_sound then
      reply[#reply + 1] = math.floor(at / STEP_SIZE) + 1
    elseif bytes then
      keep(key, bytes, expiry, old_expiry, now, timing)
    end
  else
    run_call = run_call or import('call', rewrite, keep, reply, function(step)
      local its_action, _, _, its_key, its_position, its_times, its_cost, _, number =
        unpack(STEP, calls, (step - 1) * STEP_SIZE + 1)
      local its_rules = rule_sets[its_position] or read_rules(rule_sets, its_position)
      return its_action, its_key, records[its_key] or reply[its_key + 1], its_rules, its_times, its_cost, number
    end)
    run_call(math.floor(at / STEP_SIZE) + 1, items, now, timing)
  end
  at = at + items * STEP_SIZE
end

-- A script that fails is not rolled back, so it writes last.
for key = 1, #keys do
  local life, result = lives[key], nil
  if life == true then
    result = redis.pcall('SET', keys[key], records[key], 'KEEPTTL')
  elseif life == FOR_EVER then
    result = redis.pcall('SET', keys[key], records[key])
  elseif life and life > 0 then
    -- A second over, for a call that is pinned to an earlier time; and a little more, because the server times a key
    -- from a slightly earlier reading of its clock.
    result = redis.pcall('SET', keys[key], records[key], 'PX', string.format('%d', math.floor(life / 1000 + 1010)))
  elseif life then
    result = redis.pcall('DEL', keys[key])
  end
  if result and result ~= 0 and result ~= 1 and result.err then
    reply[#reply + 1], reply[#reply + 2] = key - 1, result
    break
  end
end
return reply
