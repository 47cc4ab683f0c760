-- What all operations of a call share: its header, the time, and the state of the server.
--
-- ARGV  1  what the channels for notices start with
--       2  "cache" if keys must have no TTL, since the server may evict those
--       3  the server's maxmemory, if it has one
--       4  how many expired entries of the index to clear, if any
--       5  the caller, as record.lua describes it
--       6  the record that this caller was last given, if it has no news, and
--       7  from when that record is calm (record.lua), in µs
--
-- record.lua adds paused, noted and changes, and lock.lua adds locks. flush.lua has the rest.

local call, ARGV, record_key = redis.call, ARGV, KEYS[1]
local clock = call('TIME')
local now_us = clock[1] * 1000000 + clock[2]

local home, cluster = record_key:sub(1, -7), KEYS[2] ~= nil
local batch = {
  channel = ARGV[1], cache = ARGV[2] ~= '', memory = ARGV[3] ~= '' and ARGV[3],
  cluster = cluster, -- fences are counted by slot, and slots may move
  home = home, sys = cluster and home:match('^[^{]*') or home, -- what this primary's keys start with, and all of dibs's own
  now_us = now_us, now = (now_us - now_us % 1000) / 1000,
  floor = 0, -- no new fence is below it
}

-- Out of memory, Redis checks only a script's first write. This one changes nothing.
local probe = redis.pcall('SETRANGE', record_key, '0', '')
if type(probe) == 'table' then
  if probe.err:find('OOM', 1, true) then
    batch.full = true
    call('PERSIST', record_key) -- a first write that a full server accepts lets releases through
  elseif probe.err:find('READONLY', 1, true) then
    batch.refusal = {err = 'READONLY this server is a replica'}
  else
    batch.unwritable = probe.err
  end
end

batch.record_text = call('GET', record_key)
if cluster and not batch.record_text then batch.refusal = batch.refusal or {err = 'HOMELESS the record has gone'} end

return batch
