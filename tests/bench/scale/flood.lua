-- Logs each reply's status and time. wrk does not say which request a reply is for, so each thread has one connection.

require("load")
local now, load_plan, next_request = require("scale.clock"), init, request
local log, is_polite, sent_at
local threads, pause = 0, 0

function setup(thread)
  threads = threads + 1
  thread:set("thread_number", threads)
end

function init(args)
  load_plan(args)
  log, is_polite = assert(io.open(args[2], "a")), args[3] == "polite"
  log:setvbuf("line")
end

function delay()
  return pause
end

function request()
  sent_at = now()
  return next_request()
end

function response(status, headers)
  log:write(string.format("%d %.6f\n", status, now() - sent_at))
  pause = is_polite and 1000 * tonumber(headers["retry-after"] or 0) or 0
end
