-- What all operations of a call share: its header, the time, and the state of the server.
--
-- ARGV  1  what dibs's own keys start with
--       2  what the channels for notices start with
--       3  "cache" if keys must have no TTL, since the server may evict those
--       4  the server's maxmemory, if it has one
--       5  how many expired entries of the index to clear, if any
--       6  the caller, as record.lua describes it
--       7  the record that this caller was last given, if it has no news, and
--       8  from when that record is calm (record.lua), in µs

local call, ARGV, record_key = redis.call, ARGV, KEYS[1]
local clock = call('TIME')
local now_us = clock[1] * 1000000 + clock[2]

-- A table that grows is built again, so this one has its later fields from the start.
local batch = {
  sys = ARGV[1], channel = ARGV[2], cache = ARGV[3] ~= '', memory = ARGV[4] ~= '' and ARGV[4],
  cluster = KEYS[2] ~= nil, -- fences are counted by slot, and slots may move
  home = record_key:sub(1, -7), -- what the keys of this primary start with
  now_us = now_us, now = (now_us - now_us % 1000) / 1000, record_text = false,
  paused = false, watched = false, noted = false, floor = 0, -- record.lua sets these
  locks = false, ended = false, -- and lock.lua and history.lua these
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
if batch.cluster and not batch.record_text then batch.refusal = batch.refusal or {err = 'HOMELESS the record has gone'} end

return batch
