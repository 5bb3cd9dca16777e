-- Reads a limiter's rules. Those with a count of 0 keep no state, and come only as their longest block.
--
-- A set `is_plain` if it has one rule, with no block and no calendar. A set's calendars cover the times from its
-- `from` until its `to`. If a rule's blocks grow, the set has their `history`, and `with_history` is the rules
-- and that.
local import = ...

return function(rule_sets, position)
  local text, unpack = ARGV[position + 1], struct.unpack
  local rules, at = { false, is_plain = false }, 9
  rules[1] = nil
  while at <= #text do
    local kind, leaky, count, period, capacity, burst, block, cell, max_level, refill_time, block_max, label_size =
      unpack('<dddddddddddd', text, at)
    local rule = {
      kind = kind, leaky = leaky, count = count, period = period, capacity = capacity, burst = burst, block = block,
      cell = cell, max_level = max_level, refill_time = refill_time, meter = import('meter', import, kind),
      label = label_size > 0 and string.sub(text, at + 96, at + 95 + label_size),
    }
    rules[#rules + 1], at = rule, at + 96 + label_size
    if block_max > 0 then rule.block_max, rules.history = block_max, rules.history or import('history') end
    if kind == 3 then
      rule.edges, at = { unpack('<dddd', text, at) }, at + 32
      rules.from, rules.to = math.max(rules.from or 0, rule.edges[1]), math.min(rules.to or math.huge, rule.edges[4])
    end
  end
  local zero_block = unpack('<d', text)
  if zero_block > 0 then rules.zero_block = zero_block end
  if rules.history then
    rules.with_history = { (table.unpack or _G.unpack)(rules) }
    rules.with_history[#rules + 1] = rules.history
  end
  rules.is_plain = #rules == 1 and rules[1].block == 0 and not rules.to
  rule_sets[position] = rules
  return rules
end
