-- Shared and limited holds. The lock key marks the pool, and two side keys list its
-- holds. Their names carry the marker's fence, so those of an earlier pool, whose marker
-- someone deleted, are never read again.

local call = redis.call
local Hold, Ledger, Side = use 'hold', use 'ledger', use 'side'
local now = (use 'batch').now

local function open(lock, marker)
  lock.pool = marker
  lock.expiries, lock.holds = Side.key(lock, marker.fence .. ':expiries'), Side.key(lock, marker.fence .. ':holds')
end

-- A pool's keys last as long as its last hold.
local function stretch(lock)
  local left = math.max(call('ZRANGE', lock.expiries, -1, -1, 'WITHSCORES')[2] - now, 1)
  Ledger.write(lock.key, lock.pool.value, left)
  Side.expire(lock.expiries, left + 1000)
  Side.expire(lock.holds, left + 1000)
end

local Pool = {}

-- Gives a foreign hold if the marker is another namespace's, or the pool is damaged.
function Pool.load(lock, marker)
  open(lock, marker)
  local whole = call('EXISTS', lock.expiries, lock.holds) == 2
  lock.held = whole and call('ZCOUNT', lock.expiries, now, '+inf') or 0
  if lock.held == 0 then lock.pool = nil end
  return not whole and {kind = 'foreign', since = marker.since, left = marker.left} or nil
end

function Pool.member(lock, uid)
  local expiry = tonumber(call('ZSCORE', lock.expiries, uid))
  local value = expiry and expiry >= now and call('HGET', lock.holds, uid)
  if not value then return nil end
  local h = Hold.decode(value)
  h.left = expiry - now
  return h
end

function Pool.with_fence(lock, fence)
  local uid = call('HGET', lock.holds, fence)
  return uid and Pool.member(lock, uid) or nil
end

-- The live holds, soonest to expire first.
function Pool.members(lock, most)
  local found = {}
  for _, uid in ipairs(call('ZRANGEBYSCORE', lock.expiries, now, '+inf', 'LIMIT', 0, most)) do
    found[#found + 1] = Pool.member(lock, uid)
  end
  return found
end

function Pool.forget(lock, uid, fence)
  call('ZREM', lock.expiries, uid)
  call('HDEL', lock.holds, uid, fence)
end

-- Makes room for a new hold. Each clears more than one expired hold, so they never pile up.
function Pool.admit(lock, h)
  if not lock.pool then
    local marker = {kind = 'pool', uid = h.uid, owner = '', ttl = 0, limit = h.limit, fence = h.fence, since = now}
    marker.value = (use 'edit').encode(marker)
    open(lock, marker)
    -- A reclaimed hold has an old fence, whose side keys may still be there.
    if h.since ~= now then call('UNLINK', lock.expiries, lock.holds) end
    return
  end
  for _, uid in ipairs(call('ZRANGEBYSCORE', lock.expiries, '-inf', now - 1, 'LIMIT', 0, 4)) do
    Pool.forget(lock, uid, Hold.decode(call('HGET', lock.holds, uid) or '').fence or uid)
  end
end

function Pool.store(lock, h, ms, rewrite)
  if rewrite then call('HSET', lock.holds, h.uid, h.value, h.fence, h.uid) end
  call('ZADD', lock.expiries, now + ms, h.uid)
  stretch(lock)
end

function Pool.remove(lock, h)
  if lock.held > 0 then
    Pool.forget(lock, h.uid, h.fence)
    return stretch(lock)
  end
  call('UNLINK', lock.key, lock.expiries, lock.holds)
  lock.pool = nil
end

return Pool
