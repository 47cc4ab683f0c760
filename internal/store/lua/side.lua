-- A lock's side keys: their names, and how they expire.

local call = redis.call
local batch = use 'batch'

local Side = {}

function Side.key(lock, name)
  return lock.alive:sub(1, -6) .. name
end

-- The reverse of a lock's "alive" key: the arguments of Lock.load.
function Side.lock_keys(alive)
  return alive:sub(alive:find('}', #batch.sys + 1, true) + 1, -7), alive
end

-- Has flush.lua give the key its TTL.
function Side.expire_last(key, ms)
  batch.ttls = batch.ttls or {}
  batch.ttls[key] = ms
end

-- Where a key with a TTL may be evicted, the sweep removes it instead (index.lua).
function Side.expire(key, ms)
  if not batch.cache then return Side.expire_last(key, ms) end
  call('PERSIST', key)
  call('ZADD', batch.home .. 'expiries', batch.now + ms, key)
end

function Side.set(key, value, ms)
  if not batch.cache then return call('SET', key, value, 'PXAT', string.format('%d', batch.now + ms)) end
  call('SET', key, value)
  call('ZADD', batch.home .. 'expiries', batch.now + ms, key)
end

-- Where a displaced holder finds out who did it, and why.
function Side.note_key(lock, h)
  local identity = h.kind == 'lease' and h.uid or h.owner .. '\n' .. (h.tab or '')
  return Side.key(lock, redis.sha1hex(identity) .. ':lost')
end

-- Tells the client behind a lease or a waiter. Only a hint: the user may have no
-- channels, and the client may not be listening.
function Side.notify(h, news)
  local client, serial = (h.req or h.uid):match('(%w+)%-(%d+)$')
  if client then redis.pcall('PUBLISH', batch.channel .. client, serial .. news) end
end

return Side
