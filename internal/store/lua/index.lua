-- The index of a primary's holds. It is a hint: whoever reads it checks the lock key.
--
-- "expiries"  by expiry: ALIVE_KEY \n HOLD for each hold, and each side key that has no TTL.
-- "names"     in byte order: n KEY \n FENCE, and o OWNER \n KEY \n FENCE.

local call = redis.call
local batch, Lock = use 'batch', use 'lock'
local now, EXPIRIES, NAMES = batch.now, batch.home .. 'expiries', batch.home .. 'names'

local Index = {}

-- Enters a hold as it is, without touching it.
function Index.enter(lock, h)
  local left = Lock.left(lock, h)
  call('ZADD', EXPIRIES, now + (left < 0 and 3600000 or left), lock.alive .. '\n' .. h.value)
  local entries = {}
  Lock.name_entries(entries, lock.key, h, '0')
  call('ZADD', NAMES, unpack(entries))
end

-- An entry has come due. Its hold has expired, or another program has extended it.
local function settle(alive, value, expiry)
  local key, h = (use 'side').lock_keys(alive), (use 'hold').decode(value)
  local reachable, lock = pcall(Lock.load, key, alive)
  local live = reachable and (use 'view').with_fence(lock, h.fence)
  if live then return Index.enter(lock, live) end
  local entries = {}
  Lock.name_entries(entries, key, h)
  call('ZREM', NAMES, unpack(entries))
  if not reachable then return end -- its slot has moved, and the new primary takes it in
  if lock.lapsed then call('DEL', key) end
  Lock.changed(lock)
  if tostring(h.uid):sub(-9) ~= ':released' or h.kind == 'claim' then (use 'history').add(key, h, 'expired', expiry) end
end

function Index.sweep(most)
  local due = call('ZRANGEBYSCORE', EXPIRIES, '-inf', now - 1, 'WITHSCORES', 'LIMIT', 0, most)
  if not due[1] then return end
  call('ZREMRANGEBYRANK', EXPIRIES, 0, #due / 2 - 1)
  for i = 1, #due, 2 do
    local alive, value = due[i]:match('^([^\n]*)\n(.*)$')
    if alive then
      pcall(settle, alive, value, tonumber(due[i + 1]))
    elseif redis.pcall('PTTL', due[i]) == -1 then
      call('UNLINK', due[i])
    end
  end
  batch.backlog = #due / 2 == most
end

local function starting_with(prefix, after, offset, most)
  return call('ZRANGE', NAMES, after and '(' .. after or '[' .. prefix, '(' .. prefix .. '\255', 'BYLEX', 'LIMIT', offset, most)
end

-- Whether the owner would have more than quota holds with count more.
function Index.exceeds(owner, quota, count)
  local prefix = 'o' .. owner .. '\n'
  local room = quota - count
  for i = 4, #Lock.names, 4 do -- those of this batch
    if Lock.names[i]:sub(1, #prefix) == prefix then room = room - 1 end
  end
  return room < 0 or starting_with(prefix, nil, room, 1)[1] ~= nil
end

-- Request  prefix, of the entries; after, the key that the last page ended with.
function Index.list(_, ask)
  local entries = starting_with(ask.prefix, ask.after and ask.after .. '\n~', 0, ask.most)
  return {status = 'seen', lines = entries[1] and entries}
end

function Index.count(_, ask)
  return #starting_with(ask.prefix, nil, 0, ask.most)
end

return Index
