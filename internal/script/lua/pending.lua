-- The writes that wait for the commit, other than those of lock keys, and how side keys expire.
--
-- No key of dibs's own has a TTL, because a server that is also a cache may evict any key that has
-- one. A side key has an entry in the index instead, and the sweep removes it when that is due.

-- Each table gives what its key is to become, or false if that is to go.
Pending = {
  values = {},  -- string keys
  due = {},     -- the scores of entries in "index:due"
  names = {},   -- the same for "index:names"
  notices = {}, -- a list of channels, each followed by its message
}

Side = {}

function Side.key(lock, name)
  return lock.alive:sub(1, -#'alive' - 1) .. name
end

function Side.get(key)
  local value = Pending.values[key]
  if value == nil then return run('GET', key) end
  return value
end

function Side.expire(key, ms)
  Pending.due[key] = now + ms
end

function Side.set(key, value, ms)
  Pending.values[key] = value
  Side.expire(key, ms)
end

-- Tells the client behind an id that ends in CLIENT-SERIAL, once the commit has made the message true.
-- It is only a hint: the user may have no channels, and the client may not be listening. A hand-off's message has
-- its fence, start, end and wait, and an empty one says to ask again.
function Pending.notify(address, message)
  local client, serial = address:match('(%w+)%-(%d+)$')
  if not client then return end
  local notices = Pending.notices
  notices[#notices + 1] = caller.channel .. client
  notices[#notices + 1] = serial .. message
end
