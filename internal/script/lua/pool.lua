-- The holds of a shared or limited lock. The lock key has a marker, and two side keys have the members:
-- a hash by uid, with each uid by its fence, and the uids by expiry. Their names carry the marker's fence,
-- so those of an earlier pool, whose marker has gone, never count again.
--
-- A pool has  fence  the marker's; limit; holds and expiries, its keys; and marker, as a hold.

local Pool = {}

function Pool.open(lock, fence, limit, marker)
  local start = Side.key(lock, fence)
  return {fence = fence, limit = limit, marker = marker, holds = start .. ':holds', expiries = start .. ':expiries'}
end

-- Gives the member with this uid, also if it has expired.
function Pool.member(pool, uid)
  local value = run('HGET', pool.holds, uid)
  local expiry = value and run('ZSCORE', pool.expiries, uid)
  return expiry and {value = value, left = expiry - now} or nil
end

function Pool.with_fence(pool, fence)
  local uid = run('HGET', pool.holds, fence)
  return uid and Pool.member(pool, uid) or nil
end

-- The live members, soonest to expire first.
function Pool.members(pool, most)
  local scored = run('ZRANGEBYSCORE', pool.expiries, digits(now), '+inf', 'WITHSCORES', 'LIMIT', 0, most)
  local uids, members = {}, {}
  for i = 1, #scored / 2 do uids[i] = scored[2 * i - 1] end
  for i, value in ipairs(uids[1] and run('HMGET', pool.holds, unpack(uids)) or uids) do
    local expires = tonumber(scored[2 * i])
    if value then members[#members + 1] = {value = value, expires = expires, left = expires - now} end
  end
  Call.work = Call.work + #uids
  return members
end

-- Makes the marker last as long as the last member.
function Pool.stretch(pool, expires)
  if not pool.marker.expires and not expires then -- whoever gave the marker a TTL gave these one too
    run('PERSIST', pool.holds)
    run('PERSIST', pool.expiries)
  end
  expires = expires or tonumber(run('ZRANGE', pool.expiries, -1, -1, 'WITHSCORES')[2])
  Hold.set_expiry(pool.marker, math.max(expires, now + 1))
end

function Pool.store(lock, pool, member)
  local fields = Hold.parse(member)
  run('HSET', pool.holds, fields.uid, member.value, fields.fence, fields.uid)
  run('ZADD', pool.expiries, digits(now + member.left), fields.uid)
  Index.set(lock, digits(now + member.left), fields.owner, fields.fence, pool.fence)
end

function Pool.forget(lock, pool, fields)
  run('ZREM', pool.expiries, fields.uid)
  run('HDEL', pool.holds, fields.uid, fields.fence)
  Index.set(lock, false, fields.owner, fields.fence, pool.fence)
end

-- Starts a pool with its first member.
function Pool.start(lock, member)
  local fields = Hold.parse(member)
  local ticket = format('{"kind":"pool","dibs":1,"uid":"%s","owner":"","ttl":0,"limit":%d}', fields.uid, fields.limit)
  -- A hold that comes back has an old fence, whose side keys may still be there.
  local fence = fields.since == now and tonumber(fields.fence) or now_us
  local pool = Pool.open(lock, format('%d', fence), fields.limit, Hold.new(ticket, fence, now, nil, nil, lock.shared))
  Pool.stretch(pool, now + member.left)
  return pool
end
