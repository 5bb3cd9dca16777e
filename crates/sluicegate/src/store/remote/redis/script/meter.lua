-- Gives the meter for a kind of section. `rewrite.lua` says what a meter does.
local import, kind = ...

return import(kind == 1 and 'sliding_log' or kind <= 3 and 'fixed_window' or kind == 4 and 'sliding_window'
  or kind == 5 and 'bucket' or 'stepped_bucket', import)
