-- The state machine. The files of this folder, joined in order, are one script.
--
-- KEYS  the fence counter; in a Cluster, a guard key; then, for each lock of
--       each operation, its lock key and its "alive" key.
-- ARGV  the channel prefix; the flags; then, for each operation, its verb, its
--       number of locks, its request as JSON without the outer braces, and a
--       shortcut (see 2-quick.lua).
-- Flags g: an operation may take room. p: pause after a restart. c: Cluster.
-- Reply the server's time in ms, or 0 if nothing needed it; then one reply for
--       each operation.

local call, try_call, format = redis.call, redis.pcall, string.format
local KEYS, ARGV = KEYS, ARGV
local counter, flags = KEYS[1], ARGV[2]
local in_cluster = flags:find('c', 1, true)
local replies = {0, false}

local now, now_us, last_fence, stored_fence, young

local function read_clock()
  local clock = call('TIME')
  now_us = clock[1] * 1000000 + clock[2]
  now = (now_us - now_us % 1000) / 1000
  replies[1] = now
end

-- The clock keeps fences rising when the counter is lost, and the counter
-- keeps them rising when the clock steps back.
local function upcoming_fence()
  if not last_fence then
    stored_fence = tonumber(call('GET', counter)) or 0
    last_fence = stored_fence
  end
  return last_fence < now_us and now_us or last_fence + 1
end

-- A server that has just started may have lost holds whose holders don't know
-- yet. Uptime counts whole seconds, so only 3 proves that 2 have passed. A Cluster
-- node turns everyone away for its first 2, so they need 2 more to find out.
-- No server restarts within a millisecond: a fence that recent spares the INFO.
local function too_young()
  if young == nil then
    young = false
    if flags:find('p', 1, true) and upcoming_fence() and math.abs(now_us - stored_fence) > 1000 then
      local info = try_call('INFO', 'server')
      local uptime = type(info) == 'string' and info:match('uptime_in_seconds:(%d+)')
      young = uptime and tonumber(uptime) < (in_cluster and 5 or 3) or false
    end
  end
  return young
end

local function finish()
  if last_fence ~= stored_fence then call('SET', counter, format('%d', last_fence)) end
  return replies
end
