-- A lock and its holds. An exclusive hold is the lock key's value. Shared and
-- limited holds form a pool: the lock key marks it, and side keys list them.
-- The side keys carry the marker's fence, so those of an earlier pool whose
-- marker someone deleted are never read again.

local function side(lock, name)
  return lock.alive:sub(1, -6) .. name
end

local function open_pool(lock, marker)
  lock.pool = marker
  lock.expiries, lock.holds = side(lock, marker.fence .. ':expiries'), side(lock, marker.fence .. ':holds')
end

local function load_lock(k, index)
  local lock = {key = KEYS[k], alive = KEYS[k + 1], index = index, held = 0}
  local value = try_call('GET', lock.key)
  if not value then return lock end
  local h = {kind = 'foreign'}
  if type(value) == 'string' then
    h = decode(value)
  elseif value.err:find('WRONGTYPE', 1, true) then
    lock.not_string = true
  else
    error(value.err, 0)
  end
  if h.kind == 'pool' then
    open_pool(lock, h)
    lock.held = call('ZCOUNT', lock.expiries, now, '+inf')
    local whole = call('EXISTS', lock.expiries, lock.holds) == 2
    if whole and lock.held > 0 then return lock end
    lock.pool = nil
    if whole then return lock end
    h = {kind = 'foreign', since = h.since} -- another namespace's pool, or a damaged one
  end
  h.left = call('PTTL', lock.key)
  lock.hold, lock.held = h, 1
  return lock
end

-- The admission rule. No limit means exclusive, and -1 means any number.
local function admits(lock, who)
  if lock.held == 0 then return true end
  return lock.pool ~= nil and lock.pool.limit == who.limit and (who.limit < 0 or lock.held < who.limit)
end

local function member(lock, uid)
  local expiry = tonumber(call('ZSCORE', lock.expiries, uid))
  local value = expiry and expiry >= now and call('HGET', lock.holds, uid)
  if not value then return nil end
  local h = decode(value)
  h.left = expiry - now
  return h
end

-- The live holds, soonest to expire first.
local function holders(lock, most)
  if not lock.pool then return {lock.hold} end
  local found = {}
  for _, uid in ipairs(call('ZRANGEBYSCORE', lock.expiries, now, '+inf', 'LIMIT', 0, most)) do
    found[#found + 1] = member(lock, uid)
  end
  return found
end

local function hold_of(lock, who)
  if lock.pool then return who.kind == 'lease' and member(lock, who.uid) or nil end
  return lock.hold and belongs_to(lock.hold, who) and lock.hold or nil
end

local function hold_with_fence(lock, fence)
  if not lock.pool then return lock.hold and lock.hold.fence == fence and lock.hold or nil end
  local uid = call('HGET', lock.holds, fence)
  return uid and member(lock, uid) or nil
end

-- A pool's keys last as long as its last hold.
local function stretch_pool(lock)
  local last = call('ZRANGE', lock.expiries, -1, -1, 'WITHSCORES')[2]
  local left = math.max(last - now, 1)
  call('PEXPIRE', lock.key, left)
  call('PEXPIRE', lock.expiries, left + 1000)
  call('PEXPIRE', lock.holds, left + 1000)
end

local function forget_member(lock, uid, fence)
  call('ZREM', lock.expiries, uid)
  call('HDEL', lock.holds, uid, fence)
end

-- Each newcomer clears more than one expired hold, so they never pile up.
local function sweep_pool(lock)
  for _, uid in ipairs(call('ZRANGEBYSCORE', lock.expiries, '-inf', now - 1, 'LIMIT', 0, 4)) do
    forget_member(lock, uid, decode(call('HGET', lock.holds, uid) or '').fence or uid)
  end
end

-- Always a real write, even if nothing moves: WAIT ignores a script without one.
local function expire_in(lock, h, ms)
  h.left = ms
  if not lock.pool then return call('PEXPIRE', lock.key, ms) end
  call('ZADD', lock.expiries, now + ms, h.uid)
  stretch_pool(lock)
end

local function save(lock, h, ms)
  if lock.pool then
    call('HSET', lock.holds, h.uid, encode(h), h.fence, h.uid)
    return expire_in(lock, h, ms)
  end
  h.left = ms
  call('SET', lock.key, encode(h), 'PX', ms)
end

local function remove(lock, h)
  lock.held = lock.held - 1
  if not lock.pool then
    call('DEL', lock.key)
  elseif lock.held == 0 then
    call('UNLINK', lock.key, lock.expiries, lock.holds)
  else
    forget_member(lock, h.uid, h.fence)
    return stretch_pool(lock)
  end
  lock.hold, lock.pool = nil, nil
end

-- Where a displaced holder finds out who did it, and why.
local function note_key(lock, h)
  local identity = h.kind == 'lease' and h.uid or h.owner .. '\n' .. (h.tab or '')
  return side(lock, redis.sha1hex(identity) .. ':lost')
end

local LIVENESS = 3000 -- ms that a silent waiter or watcher is still counted
local WATCH = 'watch' -- the member of the "alive" key that stands for all watchers

-- Keeps a hold that may be over before a watcher's next look.
local function log_grant(lock, h)
  if not call('ZSCORE', lock.alive, WATCH) then return end
  local log = side(lock, 'grants')
  call('ZADD', log, h.fence, encode(h))
  call('ZREMRANGEBYRANK', log, 0, -257)
  call('PEXPIRE', log, LIVENESS)
end

-- Turns a request into a hold with a new fence. The caller has checked admission.
local function grant(lock, who, ms)
  local h = {
    kind = who.kind, uid = who.uid, owner = who.owner, display = who.display, tab = who.tab, host = who.host,
    note = who.note, req = who.req, ttl = who.ttl, limit = who.limit, fence = next_fence(), since = now,
  }
  if not h.limit then
    lock.hold = h
  elseif lock.pool then
    sweep_pool(lock)
  else
    open_pool(lock, {kind = 'pool', uid = h.uid, owner = '', ttl = 0, limit = h.limit, fence = h.fence, since = now})
    call('SET', lock.key, encode(lock.pool), 'PX', ms)
  end
  lock.held = lock.held + 1
  save(lock, h, ms)
  if h.kind == 'claim' then call('DEL', note_key(lock, h)) end
  log_grant(lock, h)
  return h
end
