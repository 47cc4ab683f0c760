-- The holds of a shared or limited lock. The lock key has a marker, and two side keys have the members:
-- a hash by uid, with each uid by its fence, and the uids by expiry. Their names carry the marker's fence,
-- so those of an earlier pool, whose marker has gone, never count again.
--
-- A pool has  fence  the marker's; limit; holds and expiries, its keys; and marker, as a hold.
--
-- The marker also has what its members take beyond a place each, until they are removed:
--   extra  the sum of their weights, less one for each. Its limit is then in "of" (Hold.limit).
--   taken  for a limit up to MOST_SLOTS, a digit for each slot that says how many members have it. That is
--          more than one only where a hold has come back beside one from old data.

local MOST_SLOTS = 1000

Pool = {}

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

-- Makes the marker last as long as the last member, whose expiry is looked up unless it is given.
function Pool.stretch(pool, expires)
  if not expires then -- a TTL that these have would end them under live members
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

-- Follows the end of a marker. The sweep has a minute to record the members that have expired.
function Pool.close(pool)
  if run('EXISTS', pool.holds, pool.expiries) == 0 then return end
  Side.expire(pool.holds, 60000)
  Side.expire(pool.expiries, 60000)
end

local function taken_slots(pool)
  return Hold.parse(pool.marker).taken or string.rep('0', pool.limit)
end

-- How much more a limited pool with that many members can give out.
function Pool.room(pool, members)
  local room = pool.limit - members - (Hold.parse(pool.marker).extra or 0)
  return pool.limit > MOST_SLOTS and room or math.min(room, select(2, taken_slots(pool):gsub('0', '')))
end

-- Gives the lowest free slots, as in "0,3", if the pool numbers them.
function Pool.free_slots(pool, count)
  if pool.limit < 0 or pool.limit > MOST_SLOTS then return nil end
  local taken, slots, at = taken_slots(pool), {}, 0
  for i = 1, count do
    at = at and find(taken, '0', at + 1, true)
    slots[i] = at and at - 1
  end
  return table.concat(slots, ',')
end

-- Counts a member's weight and slots in the marker, or with a step of -1 out of it.
function Pool.count(pool, fields, step)
  if not fields.slots and not fields.take then return end
  local marker = Hold.parse(pool.marker)
  if fields.take then marker.extra, marker.of, marker.limit = (marker.extra or 0) + step * (fields.take - 1), pool.limit, 0 end
  for slot in (fields.slots or ''):gmatch('%d+') do
    local taken = taken_slots(pool)
    marker.taken = taken:sub(1, slot + 0) .. string.char(taken:byte(slot + 1) + step) .. taken:sub(slot + 2)
  end
  Hold.encode(pool.marker)
end

-- Starts a pool, whose first member is to have this fence. The keys of an earlier one may still be there, and
-- a hold that comes back has an old fence, so its marker takes the time instead.
function Pool.start(lock, limit, fence)
  local ticket = format('{"kind":"pool","dibs":1,"uid":"lease:","owner":"","ttl":0,"limit":%d}', limit)
  return Pool.open(lock, format('%d', fence or now_us), limit, Hold.new(ticket, fence or now_us, now, nil, now, lock.shared))
end
