-- The lock script. One call runs a batch of operations on one partition, on the server's clock:
-- it loads their locks, decides on each operation in turn, and commits what has changed.
--
-- KEYS   the partition's record, and a key beside it that never exists. Because of that one, Redis
--        refuses the call while the slot moves, when a lock's keys may be on two nodes.
-- ARGV   the header (call.lua), and then seven arguments for each operation:
--          verb     see "perform" below. Its file in verbs/ says what it takes and answers.
--          key      the lock's key, and
--          alive    its side key that exists while someone waits; both are "" for a chore
--          holder   who asks: the uid of a lease, or OWNER \n TAB for a claim
--          subject  the ticket of a request for a lock, or the fence of a request about a hold
--          ms       for how long
--          options  JSON, or "" for none. "more" has the key and alive of each further lock.
-- Reply  the time in ms; the record; a sum of flags (below); and an answer for each operation.
--        The commonest successes are numbers. Other answers are {status, views, number, text}.
--
-- A new epoch (a restart, a flush, a failover) begins with the pause, in which nothing is granted and
-- holders bring back their holds. The witness is whoever vouches that this server is still the primary when
-- its replicas do not answer, and the roster lists those replicas: see internal/authority.
--
-- Each included file is a scope of its own, and uses only those above it. They share the names below, and
-- the constants in script.go. Redis has Lua make a script's functions anew in each call, which is most of what
-- a small call costs. So a function that only one verb needs stands in that verb's file, and those of a
-- queue and of the history belong to objects that are opened when they are needed.

local HOUR, MOST_WORK = 3600000, 1000
local LINES = 16 -- in one entry of a stream
local Bar, Receipt, Commit, Quota, Job, Feed, Sweep, Ttl, Index, View, Streams, History, Pool, Record, Queue
local NEW_KEY, DUE_KEY, NAMES_KEY, record, caller, sys, now_us, run_all
local ARGV, type, tonumber, find, format = ARGV, type, tonumber, string.find, string.format
local Pending, Side, Call, Hold, Lock, digits, now, run

--#include call.lua
--#include record.lua
--#include pending.lua
--#include hold.lua
--#include streams.lua
--#include history.lua
--#include feed.lua
--#include index.lua
--#include ttl.lua
--#include pool.lua
--#include lock.lua
--#include change.lua
--#include commit.lua
--#include sweep.lua
--#include quota.lua
--#include job.lua
--#include queue.lua
--#include view.lua
--#include receipt.lua

-- Gives the answer to one operation. If it is on several locks, options.locks has them all.
local function perform(verb, lock, holder, subject, ms, options)
  if verb == 'wait' or verb == 'try' or verb == 'any' or verb == 'rejoin' then
    --#include verbs/acquire.lua
  elseif verb == 'release' then
    --#include verbs/release.lua
  elseif verb == 'renew' or verb == 'check' then
    --#include verbs/renew.lua
  elseif verb == 'leave' then
    --#include verbs/leave.lua
  elseif verb == 'reclaim' or verb == 'restore' then
    --#include verbs/reclaim.lua
  elseif verb == 'break' or verb == 'takeover' then
    --#include verbs/displace.lua
  elseif verb == 'cancel' then
    --#include verbs/cancel.lua
  else
    --#include verbs/chores.lua
  end
end

local FIRST, WIDTH = 5, 7
local NO_OPTIONS = {}

local function read_and_perform(at)
  local verb, lock, options = ARGV[at], Lock.loaded[ARGV[at + 1]], NO_OPTIONS
  if Call.unwritable and verb ~= 'get' and verb ~= 'check' and verb ~= 'watch' and verb ~= 'tidy' then error(Call.unwritable, 0) end
  if lock and lock.failure then error(lock.failure, 0) end
  if ARGV[at + 6] ~= '' then options = cjson.decode(ARGV[at + 6]) end
  if options.more then
    Lock.load(options.more, 1, 2)
    options.locks = {lock}
    for i = 1, #options.more, 2 do
      local further = Lock.loaded[options.more[i]]
      if further.failure then error(further.failure, 0) end
      options.locks[#options.locks + 1] = further
    end
  end
  return perform(verb, lock, ARGV[at + 3], ARGV[at + 4], ARGV[at + 5], options)
end

-- A full server is swept whether or not the caller asks, since that may make room.
if (ARGV[3] ~= '' or Call.full) and not Call.unwritable and not Call.paused then pcall(Sweep.step) end
Lock.load(ARGV, FIRST + 1, WIDTH)

local replies, count = {now, '', 0, nil}, 3
for at = FIRST, #ARGV, WIDTH do
  local ok, reply = pcall(read_and_perform, at) -- an operation that fails, fails alone
  count = count + 1
  replies[count] = ok and reply or {'error', {}, 0, tostring(reply)}
end

if not Call.unwritable then
  if History.opened then pcall(History.opened.commit) end -- neither the history nor the feed may fail a lock
  Commit.locks()
  if Feed.changes then pcall(Feed.commit) end
  for i = 1, #Pending.notices, 2 do redis.pcall('PUBLISH', Pending.notices[i], Pending.notices[i + 1]) end
end

-- 1: the caller is to ask the witness. 2: the server is full. 4: there is more to sweep. 8: the sweep removed something.
replies[3] = (Call.chosen and 1 or 0) + (Call.full and 2 or 0) + (Call.backlog and 4 or 0) + (Call.swept and 8 or 0)
replies[2] = Record.text or '{}'
return replies
