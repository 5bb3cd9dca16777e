-- The script runs in Redis, whose Lua is 5.1 with these globals, and in Dragonfly, whose Lua is 5.4.
std = "lua51"
read_globals = { "redis", "struct", "KEYS", "ARGV", table = { fields = { "unpack" } } }
max_line_length = 120
