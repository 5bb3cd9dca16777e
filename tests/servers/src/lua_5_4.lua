-- Serves one client: runs its scripts here, and passes its other commands to Redis. `lua_5_4.rs` starts it.
local to_redis, from_redis = io.open(os.getenv('TO_REDIS'), 'w'), io.open(os.getenv('FROM_REDIS'))

-- One value of Redis's protocol, as a script sees it.
local function read(file)
  local kind, rest = (file:read('L') or os.exit()):match('(.)(.*)\r\n')
  if kind == '+' then return { ok = rest } elseif kind == '-' then return { err = rest } end
  local number, items = tonumber(rest), {}
  if kind == ':' then return number elseif number < 0 then return false end
  if kind == '$' then return file:read(number + 2):sub(1, -3) end
  for i = 1, number do items[i] = read(file) end
  return items
end

-- A number that is not an integer goes as text, which the client doesn't take for one.
local function encode(value)
  if math.type(value) == 'integer' then return ':' .. value .. '\r\n' elseif not value then return '$-1\r\n' end
  if type(value) ~= 'table' then return '$' .. #tostring(value) .. '\r\n' .. value .. '\r\n' end
  if value.ok or value.err then return (value.ok and '+' or '-') .. (value.ok or value.err) .. '\r\n' end
  local items = {}
  for i, item in ipairs(value) do items[i] = encode(item) end
  return '*' .. #items .. '\r\n' .. table.concat(items)
end

local function send(...)
  local words = {}
  for i, word in ipairs({ ... }) do words[i] = tostring(word) end
  to_redis:write(encode(words)):flush()
  return read(from_redis)
end

local function call(...)
  local reply = send(...)
  return type(reply) == 'table' and reply.err and error(reply.err) or reply
end

local globals = setmetatable({ redis = { call = call, pcall = send }, struct = string }, { __index = _G })
local script

local function answer(command)
  local name, count = command[1], tonumber(command[3])
  if name ~= 'EVAL' and name ~= 'EVALSHA' then return send(table.unpack(command)) end
  if count == 0 and os.getenv('RUNS_KEYLESS_SCRIPTS') == 'false' then return { err = 'ERR a script needs a key' } end
  local chunk = name == 'EVAL' and assert(load(command[2], 'script', 't', globals)) or script
  if not chunk then return { err = 'NOSCRIPT No matching script' } end
  if count > 0 then script = chunk end
  globals.KEYS, globals.ARGV = { table.unpack(command, 4, 3 + count) }, { table.unpack(command, 4 + count) }
  local is_done, reply = pcall(chunk)
  return is_done and reply or { err = 'ERR ' .. reply }
end

while true do io.stdout:write(encode(answer(read(io.stdin)))):flush() end
