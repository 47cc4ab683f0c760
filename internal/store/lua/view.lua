-- What callers are told. Nothing here writes, and no tab or uid leaves.

local call = redis.call
local batch, Lock, Side = use 'batch', use 'lock', use 'side'
local now = batch.now

local function text(value)
  return type(value) == 'string' and value or nil
end

local function show(h, left)
  return {
    kind = h.kind, owner = h.owner, display = text(h.display), note = text(h.note), host = text(h.host),
    fence = h.fence, since = h.since, left = left, limit = h.limit, waited = h.waited, role = text(h.role), job = text(h.job),
    finished = type(h.uid) == 'string' and h.kind == 'lease' and h.uid:sub(-9) == ':released' or nil,
    exit = type(h.exit) == 'number' and h.exit < 1e9 and h.exit > -1e9 and h.exit or nil,
  }
end

local function count_waiters(lock)
  return lock.waiting or math.min(call('ZCOUNT', lock.alive, now + 1, '+inf'), call('ZCARD', Side.key(lock, 'queue')))
end

-- The live waiters at the front. A waiter's "since" is its arrival.
local function waiters(lock, most)
  local found = {}
  local front = call('ZRANGE', Side.key(lock, 'queue'), 0, 2 * most - 1, 'WITHSCORES')
  for i = 1, #front, 2 do
    if #found < most and (tonumber(call('ZSCORE', lock.alive, front[i])) or 0) > now then
      local who = cjson.decode(front[i])
      who.since = math.floor(front[i + 1] / 1000)
      found[#found + 1] = show(who)
    end
  end
  return found[1] and found
end

local View = {}

-- The live holds, soonest to expire first. A most of -1 gives all.
function View.holders(lock, most)
  return lock.pool and (use 'pool').members(lock, most) or {lock.hold}
end

function View.with_fence(lock, fence)
  if lock.pool then return (use 'pool').with_fence(lock, fence) end
  return lock.hold and lock.hold.fence == fence and lock.hold or nil
end

-- cjson cannot tell an empty list from an empty object, so empty lists are left out.
function View.of(lock, holds, most_waiters)
  local shown, waiting = {}, count_waiters(lock)
  for i, h in ipairs(holds) do shown[i] = show(h, Lock.left(lock, h)) end
  return {
    key = lock.key, held = lock.held, waiting = waiting, holds = shown[1] and shown,
    waiters = waiting > 0 and most_waiters > 0 and waiters(lock, most_waiters) or nil,
  }
end

-- A refusal shows a few holders only, so its cost does not grow with a pool.
function View.brief(lock)
  return View.of(lock, View.holders(lock, 10), 0)
end

-- Who displaced the caller's hold. Asked without a fence, it may be about an earlier one.
function View.note(lock, who)
  local stored = call('GET', Side.note_key(lock, who))
  local note = stored and cjson.decode(stored)
  return note and (not who.fence or who.fence == note.fence) and note or nil
end

-- "missing" invites a lease to reclaim its hold, unless that has been refused.
function View.lost(lock, who, refused)
  local note = who and View.note(lock, who)
  return {status = 'lost', locks = {View.brief(lock)}, note = note, missing = batch.paused and not note and not refused or nil}
end

function View.get(locks)
  local views = {}
  for i, lock in ipairs(locks) do views[i] = View.of(lock, View.holders(lock, 1000), 100) end
  return {status = 'seen', locks = views}
end

return View
