-- Sends an exact number of load.lua's requests, and exits at the last reply, or at the first bad one.

require("load")
local now, load_plan = require("scale.clock"), init
local count, prints_replies, began
local allowed, answered = 0, 0

function init(args)
  load_plan(args)
  count, prints_replies = tonumber(args[2]), args[3] == "replies"
end

-- wrk cannot count requests, so a connection with nothing left to send is put to sleep.
function delay()
  began, allowed = began or now(), allowed + 1
  return allowed <= count and 0 or 3600 * 1000
end

function response(status, _, body)
  if status >= 300 or body:find('"error":', 1, true) then
    io.stderr:write(status, " ", body, "\n")
    os.exit(1)
  end
  if prints_replies then
    io.write(body, "\n")
  end
  answered = answered + 1
  if answered == count then
    io.write("took ", now() - began, "\n")
    os.exit(0)
  end
end
