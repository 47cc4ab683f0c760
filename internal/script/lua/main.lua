-- The lock script. One call runs a batch of operations on one partition, on the server's clock:
-- it loads their locks, decides on each operation in turn, and commits what has changed.
--
-- KEYS   the partition's record, and a key beside it that never exists. Because of that one, Redis
--        refuses the call while the slot moves, when a lock's keys may be on two nodes.
-- ARGV   the header (call.lua), and then seven arguments for each operation:
--          verb     a function of Verbs, whose file says what it takes and answers
--          key      the lock's key, and
--          alive    its side key that exists while someone waits; both are "" for a chore
--          holder   who asks: the uid of a lease, or OWNER \n TAB for a claim
--          subject  the ticket of a request for a lock, or the fence of a request about a hold
--          ms       for how long
--          options  JSON, or "" for none. "more" has the key and alive of each further lock.
-- Reply  the time in ms; the record; a sum of flags (call.lua); and an answer for each operation.
--        The commonest successes are numbers. Other answers are {status, views, number, text}.
--
-- A new epoch (a restart, a flush, a failover) begins with the pause, in which nothing is granted and
-- holders bring back their holds. The witness is whoever vouches that this server is still the primary when
-- its replicas do not answer, and the roster lists those replicas: see internal/authority.
--
-- Each included file is a scope of its own, and uses only those above it. They share the names below, and
-- the constants in script.go. Lua makes every function anew in each call, and finds the variables that it
-- uses by walking back through all that are in scope, so these are few, and the commonest come last.

local HOUR, MOST_WORK, SWEEP_STEP = 3600000, 1000, 256
local LINES = 16 -- in one entry of a stream
local Bar, Receipt, Runs, Commit, Removal, Job, Feed, Sweep, Ttl, Index, View, History, Pool, Record, Queue
local NEW_KEY, DUE_KEY, NAMES_KEY, record, caller, sys, now_us, run_all
local ARGV, type, tonumber, find, format = ARGV, type, tonumber, string.find, string.format
local Verbs, Pending, Side, Call, Hold, Lock, digits, now, run

--#include call.lua
--#include record.lua
--#include pending.lua
--#include hold.lua
--#include runs.lua
--#include history.lua
--#include feed.lua
--#include index.lua
--#include ttl.lua
--#include pool.lua
--#include lock.lua
--#include change.lua
--#include commit.lua
--#include sweep.lua
--#include job.lua
--#include queue.lua
--#include removal.lua
--#include view.lua
--#include receipt.lua
--#include acquire.lua
--#include holder.lua
--#include reclaim.lua
--#include displace.lua

local FIRST, WIDTH = 5, 7
local NO_OPTIONS = {}
local READS = {get = true, check = true, watch = true, tidy = true}

local function perform(at)
  local verb = ARGV[at]
  if Call.unwritable and not READS[verb] then error(Call.unwritable, 0) end
  local lock, options = Lock.loaded[ARGV[at + 1]], NO_OPTIONS
  if lock and lock.failure then error(lock.failure, 0) end
  if ARGV[at + 6] ~= '' then
    options = cjson.decode(ARGV[at + 6])
    options.locks = options.more and Lock.load_group(lock, options.more)
  end
  return Verbs[verb](lock, ARGV[at + 3], ARGV[at + 4], ARGV[at + 5], options)
end

-- A full server is swept whether or not the caller asks, since that may make room.
if (ARGV[3] ~= '' or Call.full) and not Call.unwritable and not Call.paused then pcall(Sweep.step) end
Lock.load(ARGV, FIRST + 1, WIDTH)

local replies, count = {now, '', 0, nil}, 3
for at = FIRST, #ARGV, WIDTH do
  local ok, reply = pcall(perform, at) -- an operation that fails, fails alone
  count = count + 1
  replies[count] = ok and reply or {'error', {}, 0, tostring(reply)}
end

if not Call.unwritable then Commit.all() end
replies[2], replies[3] = Record.text or '{}', Call.flags()
return replies
