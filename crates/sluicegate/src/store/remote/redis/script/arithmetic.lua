-- The exact quotient and remainder of (a * b + c) / d, in doubles. All are whole: a and b are below 2^53, and c and d
-- below 2^47. A quotient that would reach 2^53 is given as that, which is more than any level.
return function(a, b, c, d)
  -- Lua 5.4's integers would overflow.
  a, d = a + 0.0, d + 0.0
  local dividend = a * b + c
  if dividend < 2 ^ 52 then
    local remainder = dividend % d
    return (dividend - remainder) / d, remainder
  end
  local quotient = math.floor(dividend / d)
  if quotient >= 2 ^ 53 - 8 then return 2 ^ 53, 0 end

  -- A product as a double, and what rounding took from it (Dekker's method).
  local function product(x, y)
    local x_scaled, y_scaled = x * 134217729, y * 134217729
    local x_high, y_high = x_scaled - (x_scaled - x), y_scaled - (y_scaled - y)
    local x_low, y_low, rounded = x - x_high, y - y_high, x * y
    return rounded, x_high * y_high - rounded + x_high * y_low + x_low * y_high + x_low * y_low
  end
  -- The quotient is within a few of the true one, so the two products nearly cancel, and do so exactly.
  local high, low = product(a, b)
  local their_high, their_low = product(quotient, d)
  local remainder = (high - their_high) + (low - their_low) + c
  local correction = math.floor(remainder / d)
  return quotient + correction, remainder - correction * d
end
