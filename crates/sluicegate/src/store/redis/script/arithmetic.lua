-- Exact products and quotients of whole numbers below 2^53, in doubles.
local floor = math.floor

local SAFE, EXACT = 2 ^ 52, 2 ^ 53

-- The product as a double, and what rounding took from it (Dekker's method).
local function product(a, b)
  local a_scaled, b_scaled = a * 134217729, b * 134217729
  local a_high, b_high = a_scaled - (a_scaled - a), b_scaled - (b_scaled - b)
  local a_low, b_low, rounded = a - a_high, b - b_high, a * b
  return rounded, a_high * b_high - rounded + a_high * b_low + a_low * b_high + a_low * b_low
end

-- The quotient and remainder of (a * b + c) / d, where c and d are below 2^47.
-- A quotient that would reach 2^53 is given as that, which is later than any expiry.
return function(a, b, c, d)
  local dividend = a * b + c
  local quotient = floor(dividend / d)
  if dividend < SAFE then return quotient, dividend - quotient * d end
  if quotient >= EXACT - 8 then return EXACT, 0 end
  -- The quotient is within a few of the true one, so the two products nearly cancel, and do so exactly.
  local high, low = product(a, b)
  local their_high, their_low = product(quotient, d)
  local remainder = (high - their_high) + (low - their_low) + c
  local correction = floor(remainder / d)
  return quotient + correction, remainder - correction * d
end
