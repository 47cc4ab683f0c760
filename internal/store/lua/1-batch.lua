-- The state machine. The files of this folder, joined in order, are one script.
--
-- KEYS  the fence counter; in a Cluster, a guard key; then, for each lock of
--       each operation, its lock key and its "alive" key.
-- ARGV  the channel prefix; the flags; then, for each operation, its verb, its
--       number of locks, its request as JSON, and a shortcut (see 2-quick.lua).
-- Flags g: an operation may take room. p: pause after a restart. c: Cluster.
-- Reply the server's time in ms, then one reply for each operation.

local call, try_call, format = redis.call, redis.pcall, string.format
local KEYS, ARGV = KEYS, ARGV
local counter, flags = KEYS[1], ARGV[2]

local clock = call('TIME')
local now_us = clock[1] * 1000000 + clock[2]
local now = math.floor(now_us / 1000)
local replies = {now}

-- Out of memory, Redis checks only a script's first write. This one changes
-- nothing, and so learns whether there is room before a release hides it.
local full = false
if flags:find('g', 1, true) then
  local probe = try_call('SETRANGE', counter, '0', '')
  if type(probe) == 'table' then
    if not probe.err:find('OOM', 1, true) then return probe end
    full = true
  end
end

local last_fence, fence_issued, young

local function read_counter()
  last_fence = last_fence or tonumber(call('GET', counter)) or 0
  return last_fence
end

-- The clock keeps fences rising when the counter is lost, and the counter
-- keeps them rising when the clock steps back.
local function next_fence()
  last_fence = math.max(read_counter() + 1, now_us)
  fence_issued = true
  return last_fence
end

-- A server that has just started may have lost holds whose holders don't know
-- yet. Uptime counts whole seconds, so only 3 proves that 2 have passed. A Cluster
-- node turns everyone away for its first 2, so they need 2 more to find out.
-- No server restarts within a millisecond: a fence that recent spares the INFO.
local function too_young()
  if young == nil then
    young = false
    if flags:find('p', 1, true) and math.abs(now_us - read_counter()) > 1000 then
      local info = try_call('INFO', 'server')
      local uptime = type(info) == 'string' and info:match('uptime_in_seconds:(%d+)')
      young = uptime and tonumber(uptime) < (flags:find('c', 1, true) and 5 or 3) or false
    end
  end
  return young
end

local function finish()
  if fence_issued then call('SET', counter, format('%d', last_fence)) end
  return replies
end
