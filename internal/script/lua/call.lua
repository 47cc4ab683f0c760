-- What all operations of a call share: its header, the time, and whether the server takes writes.
--
-- ARGV  1  the caller, as JSON:
--            channel       what the channels for notices start with
--            prefix        what dibs's own lock keys start with; other programs may share any others
--            server, term  the server's run id, if the caller may know it; a number that rises with each promotion
--            epoch         the last one that the caller has seen on that server
--            pause         the ms for which a new epoch grants nothing; skipPause, to ignore that
--            memory        the server's maxmemory; partitions, how many share that
--       2  the highest fence that the caller has seen
--       3  "sweep" to have a step of the sweep made first
--       4  news for the record (record.lua), or ""

local clock = redis.call('TIME')
now_us = clock[1] * 1000000 + clock[2]
now = (now_us - now_us % 1000) / 1000

-- What the partition's keys start with.
sys = KEYS[1]:sub(1, -#'server' - 1)
caller = cjson.decode(ARGV[1])

-- "work" counts the members of pools and queues that the call has read. It stops at about MOST_WORK, so
-- that it stays within a few milliseconds.
Call = {work = 0, paused = false, full = false, unwritable = false, chosen = false, backlog = false, swept = false}

-- Holds that are made together mostly have the same times, so each is formatted once.
local formatted = {}

function digits(ms)
  local text = formatted[ms]
  if not text then
    text = format('%d', ms)
    formatted[ms] = text
  end
  return text
end

-- Runs a command, and fails with its name and key, which Redis's own errors leave out.
-- One of dibs's own keys that has the wrong type has lost its content already, so it is replaced.
function run(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  if not find(reply.err, 'WRONGTYPE', 1, true) or find(key, sys, 1, true) ~= 1 or Call.unwritable then
    error(format('%s %s: %s', command, key, reply.err), 0)
  end
  redis.call('UNLINK', key, sys .. 'index:scanned') -- without that key, a client rebuilds the index
  return redis.call(command, key, ...)
end

-- Runs a command for a list of any length, since unpack fails at 8,000 values. Gives the sum of its replies.
function run_all(command, key, list)
  local sum = 0
  for from = 1, #list, 1000 do
    local to = math.min(from + 999, #list)
    local reply = key and run(command, key, unpack(list, from, to)) or run(command, unpack(list, from, to))
    sum = sum + (tonumber(reply) or 0)
  end
  return sum
end

-- Out of memory, Redis checks only a script's first write. This one changes nothing.
local probe = redis.pcall('SETRANGE', KEYS[2], '0', '')
if type(probe) == 'table' then
  if find(probe.err, 'READONLY', 1, true) then return {err = 'READONLY this server is a replica'} end
  if find(probe.err, 'OOM', 1, true) then
    Call.full = true
    run('PERSIST', KEYS[1]) -- a first write that a full server accepts lets releases through
  elseif find(probe.err, 'WRONGTYPE', 1, true) then
    run('DEL', KEYS[2])
  else
    Call.unwritable = probe.err
  end
end
