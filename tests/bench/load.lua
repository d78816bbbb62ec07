-- Sends a plan's requests in order, each to the next of its sessions. wrk.py writes the plan.

local sessions, requests
local sent = 0

function init(args)
  local plan = dofile(args[1])
  sessions, requests = {}, plan.requests
  for _, group in ipairs(plan.session_groups) do
    for _, session in ipairs(group()) do
      sessions[#sessions + 1] = session
    end
  end
  -- Threads start at different sessions, if a script numbers them.
  sent = thread_number or 0
end

function request()
  sent = sent + 1
  local session, next = sessions[sent % #sessions + 1], requests[sent % #requests + 1]
  local head = next.method .. session.path .. next.target .. session.headers .. next.body
  -- A write carries its own number, so it never stores what is already there.
  return next.after_number and head .. string.format("%09d", sent) .. next.after_number or head
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"completed": %d, "micros": %d, "p50": %d, "p99": %d, "refused": %d, "broken": %d}\n',
    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
    errors.status, errors.connect + errors.read + errors.write + errors.timeout
  ))
end
