-- Loading locks, and finding their holds.
--
-- A lock has  key, alive  its key, and the side key that exists while someone waits
--             held        how many hold it; and hold, the exclusive one, or pool
--             waiting     0 if nobody waits; otherwise false until queue.lua has counted
--             expired     a hold or marker that is over, and has still to be recorded and removed
--             shared      its key is not under dibs's own prefix, so other programs may use it (ttl.lua)
--             changed     its key is to be written; replaced, its exclusive hold is not the one in "stored"

-- "unentered" is the most holds whose entries in the index wait for the commit.
Lock = {loaded = {}, changed = {}, unentered = 0}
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
  local pool = Pool.open(lock, fields.fence, Hold.limit(fields), marker)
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
  elseif find(value, 'pool"', 1, true) and Hold.parse(hold).kind == 'pool' then
    read_pool(lock, hold)
  else
    lock.hold, lock.held, lock.stored = hold, 1, hold
  end
end

-- MGET does not show a queue, or a lock key that is no string. One EXISTS rules both out for all the locks.
local function read_all(locks, keys)
  local values, unseen, count = run('MGET', unpack(keys)), {}, 0
  for i = 1, #locks do
    count = count + 1
    unseen[count] = locks[i].alive
    if not values[i] then unseen[count + 1], count = keys[i], count + 1 end
  end
  local found = run('EXISTS', unpack(unseen))
  for i = 1, #locks do
    local lock = locks[i]
    if values[i] or lock.shared then read(lock, values[i]) end
    if found > 0 and (count == 1 or run('EXISTS', lock.alive) == 1) then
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
      if find(key, caller.prefix, 1, true) ~= 1 then lock.shared = true end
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

-- A lease is known by its uid, and a claim by its owner and tab. A claim without a fence is PHP's,
-- which knows no tabs.
function Lock.hold_of(lock, holder, any_tab)
  local hold, split = lock.hold, find(holder, '\n', 1, true)
  if not split then
    local member = lock.pool and Pool.member(lock.pool, holder)
    if member then return member.left >= 0 and member or nil end
    return hold and Hold.has(hold, 'kind', 'lease') and Hold.has(hold, 'uid', holder) and hold or nil
  end
  local fields = hold and Hold.parse(hold)
  if not fields or fields.kind ~= 'claim' or fields.owner ~= holder:sub(1, split - 1) then return nil end
  return (any_tab or not fields.fence or (fields.tab or '') == holder:sub(split + 1)) and hold or nil
end

function Lock.with_fence(lock, fence)
  local member = lock.pool and Pool.with_fence(lock.pool, fence)
  if member then return member.left >= 0 and member or nil end
  return lock.hold and Hold.parse(lock.hold).fence == fence and lock.hold or nil
end

-- The live holds, soonest to expire first.
function Lock.holders(lock, most)
  return lock.pool and Pool.members(lock.pool, most) or {lock.hold or nil}
end

-- Without a holder, a process that runs under another's hold asks about that.
function Lock.named_hold(lock, holder, fence, options)
  if holder == '' then
    local hold = Lock.with_fence(lock, fence)
    return hold and not Hold.is_finished(Hold.parse(hold)) and hold or nil
  end
  local hold = Lock.hold_of(lock, holder, options.anyTab)
  return hold and (fence == '' or Hold.has(hold, 'fence', fence)) and hold or nil
end
