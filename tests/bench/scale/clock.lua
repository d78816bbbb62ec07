-- Seconds on the monotonic clock. Lua's own clocks count whole seconds, or processor time.

local ffi = require("ffi")
ffi.cdef("typedef struct { long seconds, nanos; } moment; int clock_gettime(int, moment *);")
local MONOTONIC, moment = 1, ffi.new("moment")

return function()
  ffi.C.clock_gettime(MONOTONIC, moment)
  return tonumber(moment.seconds) + tonumber(moment.nanos) / 1e9
end
