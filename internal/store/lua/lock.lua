-- A lock and its holds: who is admitted, and how a hold is made, extended and ended.
-- An exclusive hold is the value of the lock key. Others form a pool (pool.lua).
--
-- A lock has  key, alive  its key, and the side key that exists while someone waits
--             held        how many hold it; hold or pool, which
--             waiting     0 if nobody waits; otherwise nil until queue.lua has counted

local call, try_call, format = redis.call, redis.pcall, string.format
local batch = use 'batch'
local now = batch.now

-- The locks that this call has read. They are kept as they change.
local locks = {}
batch.locks = locks

-- PTTL as it was at the batch's time, from which expiries are written. Before 7.2, Redis counts
-- it from the live clock, so this needs the millisecond in which it was read.
local function ttl_of(key)
  local at, ttl = now, nil
  for _ = 1, 10 do
    ttl = call('PTTL', key)
    if ttl < 0 then return ttl end
    local clock, before = call('TIME'), at
    at = clock[1] * 1000 + math.floor(clock[2] / 1000)
    if at == before then return math.max(ttl + at - now, 0) end
  end
  return ttl
end

local Lock = {}

function Lock.load(key, alive)
  local lock = locks[key]
  if lock then return lock end
  lock = {key = key, alive = alive, held = 0, waiting = 0, counter = batch.sys .. 'fence'}
  if batch.cluster then
    (use 'slot').enter(lock)
  elseif call('EXISTS', alive) > 0 then
    lock.waiting = nil
  end

  local value, h = try_call('GET', key), nil
  if type(value) == 'string' then
    h = (use 'hold').decode(value)
  elseif value then
    if not value.err:find('WRONGTYPE', 1, true) then error(value.err, 0) end
    h, lock.not_string = {kind = 'foreign'}, true
  end
  -- A TTL, where the key has one, overrides the expiry in the data.
  if h and h.expires then
    h.left = ttl_of(key)
    if h.left == -1 then
      h.left = h.expires - now
      if h.left < 0 then h, lock.lapsed = nil, true end
    end
  end
  if h and h.kind == 'pool' then h = (use 'pool').load(lock, h) end
  if h then lock.hold, lock.held = h, 1 end
  locks[key] = lock
  return lock
end

-- The admission rule. No limit means exclusive, and -1 means any number.
function Lock.admits(lock, who)
  if lock.held == 0 then return true end
  return lock.pool ~= nil and lock.pool.limit == who.limit and (who.limit < 0 or lock.held < who.limit)
end

-- A lease is known by its uid, and a claim by its owner and tab. A claim without a
-- fence is PHP's, which knows no tabs.
function Lock.hold_of(lock, who)
  if lock.pool then return who.kind == 'lease' and (use 'pool').member(lock, who.uid) or nil end
  local h = lock.hold
  if not h or h.kind ~= who.kind then return nil end
  if h.kind == 'lease' then return h.uid == who.uid and h or nil end
  return h.owner == who.owner and (h.tab == who.tab or not h.fence or who.anyTab) and h or nil
end

-- The ms until the hold expires, or -1 if it never does.
function Lock.left(lock, h)
  h.left = h.left or ttl_of(lock.key)
  return h.left
end

-- Makes the hold last ms from now. With is_new, its value has been made or changed.
function Lock.store(lock, h, ms, is_new, granted)
  local Ledger = use 'ledger'
  h.left = ms
  if lock.pool then (use 'pool').store(lock, h, ms, is_new) else Ledger.write(lock.key, h.value, ms) end
  if not h.value then return end
  Ledger.enter(lock.key, lock.alive, h.value, ms, is_new, granted)
  if is_new then Lock.keep_entry() end
end

-- Keeps the newest entry of the index, which an earlier operation of this batch may have taken out.
function Lock.keep_entry()
  local entry, removed = batch.made[#batch.made], batch.removed
  for i = removed and #removed or 0, 1, -1 do
    if removed[i] == entry then table.remove(removed, i) end
  end
end

-- Turns a request into a hold. The caller has checked admission.
function Lock.grant(lock, who, ticket, ms, fence, since, waited)
  local h = who
  fence, h.value = (use 'ledger').mint(lock.counter, ticket:sub(1, -2), fence, since, waited)
  h.fence, h.since, h.waited = format('%d', fence), since or now, waited
  if h.limit then (use 'pool').admit(lock, h) else lock.hold = h end
  lock.held, lock.lapsed = lock.held + 1, nil
  Lock.store(lock, h, ms, true, true)
  if h.kind == 'claim' and batch.noted then call('DEL', (use 'side').note_key(lock, h)) end
  return h
end

function Lock.remove(lock, h)
  lock.held = lock.held - 1
  if lock.pool then
    (use 'pool').remove(lock, h)
  else
    call('DEL', lock.key)
    lock.hold = nil
  end
  (use 'ending').changed(lock.key, lock.alive, h.value)
end

return Lock
