-- How a lock's holds change: who is admitted, and how a hold is made, extended and ended. These change only
-- the lock's table, which commit.lua writes, except that a pool's members are written at once.

function Lock.change(lock)
  if not lock.changed then lock.changed, Lock.changed[#Lock.changed + 1] = true, lock end
end

-- Where a displaced holder finds out who did it, and why.
function Lock.note_key(lock, holder)
  return Side.key(lock, redis.sha1hex(holder) .. ':lost')
end

-- Records a hold that has expired. Its holder may have renewed it at a new primary, which a grant
-- that rests on a witness must rule out (the verb "lapsed").
function Lock.record_expiry(lock, hold, at)
  local fields = Hold.parse(hold)
  if fields.kind == 'pool' or Hold.is_finished(fields) then return end
  History.open().add(lock.key, hold, 'expired', at)
  if fields.kind == 'claim' then Pending.values[Lock.note_key(lock, Hold.holder(fields))] = false end
  if at + LONGEST_PAUSE > now then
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
  if Hold.parse(hold).kind == 'pool' then Pool.close(Pool.open(lock, hold.fields.fence)) end
  if hold.fields.fence ~= returning then Lock.record_expiry(lock, hold, math.min(hold.expires or now, now)) end
  Feed.add(lock)
  if lock.shared then Ttl.keep_copy(lock, nil) end
  if lock.held == 0 then
    lock.stored, lock.replaced = hold, true
    Lock.change(lock)
  end
end

-- Makes the hold last ms from now. That is always a real write, since WAIT ignores a script without one.
function Lock.extend(lock, hold, ms)
  hold.left = ms
  Lock.change(lock)
  if lock.pool then
    Pool.store(lock, lock.pool, hold)
    Pool.stretch(lock.pool)
  elseif hold.expires or Hold.parse(hold).fence then
    Hold.set_expiry(hold, now + ms)
  end
end

-- Notes that the holder has been heard from. The copy of a release leaves such a hold alone, and a hold that
-- outlasts its TTL without it has been abandoned.
function Lock.refresh(lock, hold, ms)
  local fields = Hold.parse(hold)
  if fields.fence then
    fields.heard = now
    Hold.encode(hold)
  end
  Lock.extend(lock, hold, ms)
end

-- Stores a hold whose fields have been changed, for ms.
function Lock.rewrite(lock, hold, ms)
  Hold.encode(hold)
  Lock.extend(lock, hold, ms)
  Feed.add(lock)
  lock.replaced = lock.replaced or not lock.pool
end

-- Takes a member out of the lock's pool.
local function remove_member(lock, pool, member)
  Pool.forget(lock, pool, Hold.parse(member))
  Pool.count(pool, member.fields, -1)
  if lock.pool then Pool.stretch(pool) else Pool.close(pool) end
  Lock.change(lock)
  Feed.add(lock)
end

function Lock.expire_member(lock, member)
  remove_member(lock, lock.pool, member)
  Lock.record_expiry(lock, member, now + member.left)
end

-- The admission rule. A request without a limit is exclusive, -1 means any number, and holders share a lock
-- only under one limit. Members that have expired give their slots back first, but not during the pause,
-- when they may yet be reclaimed and nothing is granted anyway.
function Lock.admits(lock, request)
  if lock.held == 0 then return true end
  local pool, take = lock.pool, request.take or 1
  if not pool or pool.limit ~= Hold.limit(request) then return false end
  if pool.limit < 0 then return true end
  if Call.paused then return lock.held + take <= pool.limit end
  for _, uid in ipairs(run('ZRANGEBYSCORE', pool.expiries, '-inf', '(' .. digits(now), 'LIMIT', 0, 64)) do
    local member = Pool.member(pool, uid)
    if member then Lock.expire_member(lock, member) end
  end
  return Pool.room(pool, lock.held) >= take
end

local NEW = {}

local function grant_member(lock, ticket, request, ms, origin, fence)
  local stale = origin.fence and lock.pool and Pool.with_fence(lock.pool, origin.fence)
  if stale then remove_member(lock, lock.pool, stale) end -- it had expired in old data
  local is_first = not lock.pool
  lock.pool = lock.pool or Pool.start(lock, Hold.limit(request), not origin.fence and fence)
  local slots = origin.slots or not origin.fence and Pool.free_slots(lock.pool, request.take or 1)
  if slots then ticket = ticket:sub(1, -2) .. ',"slots":"' .. slots .. '"}' end
  local member = Hold.new(ticket, fence, origin.since or now, origin.waited)
  member.left = ms
  Pool.store(lock, lock.pool, member)
  Pool.count(lock.pool, member.fields, 1)
  Pool.stretch(lock.pool, is_first and now + ms)
  return member
end

-- Turns a ticket into a hold for ms. The caller has checked that the lock admits the request. The origin has
-- how long it has waited, and for a hold that comes back also its fence, start and slots.
function Lock.grant(lock, ticket, request, ms, origin)
  origin = origin or NEW
  local fence = Record.fence(origin.fence and tonumber(origin.fence))
  local hold
  if lock.expired then Lock.clear_expired(lock, origin.fence) end
  if request.limit or request.of then
    hold = grant_member(lock, ticket, request, ms, origin, fence)
  else
    hold = Hold.new(ticket, fence, origin.since or now, origin.waited, now + ms, lock.shared)
    hold.left, lock.hold, lock.replaced = ms, hold, true
  end
  lock.held, Lock.unentered = lock.held + 1, Lock.unentered + 1
  Lock.change(lock)
  Feed.add(lock, hold)
  return hold, fence
end

function Lock.remove(lock, hold)
  local pool = lock.pool
  lock.held = lock.held - 1
  if pool then
    lock.pool = lock.held > 0 and pool or nil
    return remove_member(lock, pool, hold)
  end
  lock.hold, lock.replaced = false, true
  Lock.change(lock)
  Feed.add(lock)
end
