-- A lock and its holds: who is admitted, and how a hold is made, extended and ended. These change
-- only the lock's table, which commit.lua writes, except that a pool's members are written at once.
--
-- A lock has  key, alive  its key, and the side key that exists while someone waits
--             held        how many hold it; and hold, the exclusive one, or pool
--             waiting     0 if nobody waits; otherwise false until queue.lua has counted
--             expired     a hold or marker that is over, and has still to be recorded and removed
--             changed     its key is to be written; replaced, its exclusive hold is not the one in "stored"

-- "unentered" is the most holds whose entries in the index wait for the commit.
local Lock = {loaded = {}, changed = {}, unentered = 0}
local loaded = Lock.loaded

-- The ms until the hold expires, or -1 if it never does.
function Lock.left(lock, hold)
  if not hold.left then
    local ttl = Ttl.left(lock.key)
    hold.left = ttl < 0 and hold.expires and hold.expires - now or ttl
  end
  return hold.left
end

-- A marker whose side keys have gone stays in the way until it expires, since its members may be at work.
local function read_pool(lock, marker)
  local fields = marker.fields
  local pool = Pool.open(lock, fields.fence, fields.limit, marker)
  local whole = run('EXISTS', pool.expiries, pool.holds) == 2
  lock.held = whole and run('ZCOUNT', pool.expiries, digits(now), '+inf') or 0
  if lock.held > 0 then
    lock.pool = pool
  elseif whole then
    lock.expired = marker
  else
    marker.fields = {kind = 'foreign', since = fields.since}
    lock.hold, lock.held, lock.stored = marker, 1, marker
  end
end

local function read(lock, value)
  local hold = value and Hold.read(value)
  if lock.shared then lock.expired = Ttl.vanished(lock, hold) end
  if not hold then return end
  if hold.expires and hold.expires < now and Hold.parse(hold).fence and Ttl.left(lock.key) < 0 then
    lock.expired = hold
  elseif find(value, '"pool"', 1, true) and Hold.parse(hold).kind == 'pool' then
    read_pool(lock, hold)
  else
    lock.hold, lock.held, lock.stored = hold, 1, hold
  end
end

-- MGET does not show a queue, or a lock key that is no string. One EXISTS rules both out for all the locks.
local function read_all(locks, keys)
  local values, unseen = run('MGET', unpack(keys)), {}
  for i, lock in ipairs(locks) do
    unseen[#unseen + 1] = lock.alive
    if not values[i] then unseen[#unseen + 1] = lock.key end
  end
  local found = run('EXISTS', unpack(unseen))
  for i, lock in ipairs(locks) do
    read(lock, values[i])
    if found > 0 and (#unseen == 1 or run('EXISTS', lock.alive) == 1) then
      lock.waiting, found = false, found - 1
    end
    if found > 0 and not values[i] and run('EXISTS', lock.key) == 1 then
      lock.hold, lock.held, lock.not_string, found = {value = '', fields = {kind = 'foreign'}}, 1, true, found - 1
    end
  end
end

-- Loads the locks whose keys are in the list, each followed by its alive key, from a place on and a width apart.
function Lock.load(list, first, width)
  local locks, keys, count = {}, {}, 0
  for at = first, #list, width do
    local key = list[at]
    if key ~= '' and not loaded[key] then
      local lock = {
        key = key, alive = list[at + 1], held = 0, waiting = 0, hold = false, changed = false, replaced = false, stored = false,
      }
      if Ttl.is_shared(key) then lock.shared = true end
      count = count + 1
      loaded[key], locks[count], keys[count] = lock, lock, key
    end
  end
  if count == 0 or pcall(read_all, locks, keys) then return end
  for _, lock in ipairs(locks) do -- the user may be denied only some of the keys
    local ok, failure = pcall(read_all, {lock}, {lock.key})
    lock.failure = not ok and failure or nil
  end
end

function Lock.load_group(first, more)
  Lock.load(more, 1, 2)
  local locks = {first}
  for at = 1, #more, 2 do
    local lock = loaded[more[at]]
    if lock.failure then error(lock.failure, 0) end
    locks[#locks + 1] = lock
  end
  return locks
end

-- The admission rule. A request without a limit is exclusive, and -1 means any number.
function Lock.admits(lock, request)
  if lock.held == 0 then return true end
  return lock.pool and lock.pool.limit == request.limit and (request.limit < 0 or lock.held < request.limit)
end

local function live(member)
  return member and member.left >= 0 and member or nil
end

-- A lease is known by its uid, and a claim by its owner and tab. A claim without a fence is PHP's,
-- which knows no tabs.
function Lock.hold_of(lock, holder, any_tab)
  local hold, split = lock.hold, find(holder, '\n', 1, true)
  if not split then
    if lock.pool then return live(Pool.member(lock.pool, holder)) end
    return hold and Hold.has(hold, 'kind', 'lease') and Hold.has(hold, 'uid', holder) and hold or nil
  end
  local fields = hold and Hold.parse(hold)
  if not fields or fields.kind ~= 'claim' or fields.owner ~= holder:sub(1, split - 1) then return nil end
  return (any_tab or not fields.fence or (fields.tab or '') == holder:sub(split + 1)) and hold or nil
end

function Lock.with_fence(lock, fence)
  if lock.pool then return live(Pool.with_fence(lock.pool, fence)) end
  return lock.hold and Hold.parse(lock.hold).fence == fence and lock.hold or nil
end

-- The live holds, soonest to expire first.
function Lock.holders(lock, most)
  return lock.pool and Pool.members(lock.pool, most) or {lock.hold or nil}
end

local function change(lock)
  if not lock.changed then lock.changed, Lock.changed[#Lock.changed + 1] = true, lock end
end

-- Where a displaced holder finds out who did it, and why.
function Lock.note_key(lock, holder)
  return Side.key(lock, redis.sha1hex(holder) .. ':lost')
end

-- Records a hold that has expired. If it was a process's, its holder may have renewed it at a new
-- primary, which a grant that rests on a witness must rule out (Verbs.lapsed).
function Lock.record_expiry(lock, hold, at)
  local fields = Hold.parse(hold)
  if fields.kind == 'pool' or fields.kind == 'lease' and fields.uid:sub(-#':released') == ':released' then return end
  History.add(lock.key, hold, 'expired', at)
  if fields.kind == 'claim' then
    Pending.values[Lock.note_key(lock, Hold.holder(fields))] = false
  elseif not fields.detached and at + LONGEST_PAUSE > now then
    local key = Side.key(lock, 'lapsed')
    at = math.max(at, tonumber(Side.get(key)) or 0)
    Side.set(key, digits(at), at + LONGEST_PAUSE - now)
  end
end

-- Removes what has expired. A hold that is about to come back, with this fence, has not ended.
function Lock.clear_expired(lock, returning)
  local hold = lock.expired
  if not hold then return end
  lock.expired, Call.swept = nil, true
  if Hold.parse(hold).fence ~= returning then Lock.record_expiry(lock, hold, math.min(hold.expires or now, now)) end
  Feed.add(lock)
  if lock.shared then Ttl.keep_copy(lock, nil) end
  if lock.held == 0 then
    lock.stored, lock.replaced = hold, true
    change(lock)
  end
end

-- Makes the hold last ms from now. That is always a real write, since WAIT ignores a script without one.
function Lock.extend(lock, hold, ms)
  hold.left = ms
  change(lock)
  if lock.pool then
    Pool.store(lock, lock.pool, hold)
    Pool.stretch(lock.pool)
  elseif hold.expires or Hold.parse(hold).fence then
    Hold.set_expiry(hold, now + ms)
  end
end

-- Stores a hold whose fields have been changed, for ms.
function Lock.rewrite(lock, hold, ms)
  Hold.encode(hold)
  Lock.extend(lock, hold, ms)
  Feed.add(lock)
  lock.replaced = lock.replaced or not lock.pool
end

-- Turns a ticket into a hold for ms. The caller has checked that the lock admits it. A hold that comes back
-- brings its fence and start.
function Lock.grant(lock, ticket, limit, ms, waited, fence, since)
  local number = Record.fence(tonumber(fence))
  if lock.expired then Lock.clear_expired(lock, fence) end
  local hold = Hold.new(ticket, number, since or now, waited, not limit and now + ms or nil, lock.shared)
  hold.left, lock.held, Lock.unentered = ms, lock.held + 1, Lock.unentered + 1
  if not limit then
    lock.hold, lock.replaced = hold, true
  elseif lock.pool then
    Lock.extend(lock, hold, ms)
  else
    lock.pool = Pool.start(lock, hold)
    Pool.store(lock, lock.pool, hold)
  end
  change(lock)
  Feed.add(lock, hold)
  return hold, number
end

function Lock.remove(lock, hold)
  local pool = lock.pool
  lock.held = lock.held - 1
  if pool then
    lock.pool = lock.held > 0 and pool or nil
    Pool.forget(lock, pool, Hold.parse(hold))
    if lock.pool then Pool.stretch(pool) end
  else
    lock.hold, lock.replaced = false, true
  end
  change(lock)
  Feed.add(lock)
end

-- Ends a pool at once, however many members it has left. The sweep takes out their entries when those are due.
function Lock.drop_pool(lock)
  run('UNLINK', lock.pool.holds, lock.pool.expiries)
  lock.pool, lock.held = nil, 0
  change(lock)
end
