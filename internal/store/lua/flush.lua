-- Writes what the call has gathered in the batch, with as few commands as can be.
--
-- counters        the last fence of each counter
-- made, extended  entries for the index (index.lua), each after its score
-- removed         entries to take out
-- ended, changes  lines for history.lua and changes.lua
-- ttls            for how many ms each key is to last

local batch = use 'batch'
local made, extended, removed = batch.made, batch.extended, batch.removed

-- unpack fails at 8,000 values.
local function write_all(command, key, list)
  local count = 0
  for from = 1, #list, 1000 do
    count = count + redis.call(command, key, unpack(list, from, from + 999 < #list and from + 999 or #list))
  end
  return count
end

if batch.counters then
  for counter, fence in pairs(batch.counters) do redis.call('SET', counter, string.format('%d', fence)) end
end
if made then write_all('ZADD', batch.home .. 'young', made) end
-- A hold that "expiries" lacked has no entries by name, which it gets when it leaves "young".
if extended and write_all('ZADD', batch.home .. 'expiries', extended) > 0 then
  write_all('ZADD', batch.home .. 'young', extended)
end
if removed then
  write_all('ZREM', batch.home .. 'young', removed)
  if write_all('ZREM', batch.home .. 'expiries', removed) > 0 then (use 'index').forget_names(removed) end
end
-- Neither of these may fail a lock.
if batch.ended then pcall((use 'history').flush) end
if batch.changes and batch.changes[1] and not batch.full then pcall((use 'changes').append, batch.changes) end

-- Before 7.2, Redis counts a TTL from the live clock, and judges it by the script's start. If the
-- clock steps back in between, the next look at the key deletes it. So nothing may follow these.
if batch.ttls then
  for key, ms in pairs(batch.ttls) do redis.call('PEXPIRE', key, string.format('%d', ms)) end
end
