-- The script runs in Redis, whose Lua is 5.1 with these globals.
std = "lua51"
read_globals = { "redis", "struct", "KEYS", "ARGV" }
max_line_length = 120
