-- What all operations of a call share: its header, the time, and the server's record.
--
-- Header  sys      what dibs's own keys start with
--         server   the server's run id, if the caller may know it; term, see record.lua
--         pause    for how long a server that is new to its locks grants nothing, in ms
--         hasty    the caller ignores that pause
--         floor    the highest fence that the caller has seen
--         cache    keys must have no TTL, since the server may evict those
--         cluster  fences are counted by slot, and slots may move
--         channel  what the channels for notices start with
--         sweep    how many expired entries of the index to clear
--         memory   the server's maxmemory
--         news     something for the record (record.lua)

local batch = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
batch.now_us = clock[1] * 1000000 + clock[2]
batch.now = (batch.now_us - batch.now_us % 1000) / 1000
batch.home = KEYS[1]:sub(1, -7) -- what the keys of this primary start with
batch.nothing = {}

-- Out of memory, Redis checks only a script's first write. This one changes nothing.
local probe = redis.pcall('SETRANGE', KEYS[1], '0', '')
if type(probe) == 'table' then
  if probe.err:find('OOM', 1, true) then
    batch.full = true
    redis.call('PERSIST', KEYS[1]) -- a first write that a full server accepts lets releases through
  elseif probe.err:find('READONLY', 1, true) then
    batch.refusal = {err = 'READONLY this server is a replica'}
  else
    batch.unwritable = probe.err
  end
end

batch.record_text = redis.call('GET', KEYS[1])
if batch.cluster and not batch.record_text then batch.refusal = batch.refusal or {err = 'HOMELESS the record has gone'} end
local record = batch.record_text and cjson.decode(batch.record_text) or {}
batch.record = record

local is_new = not record.epoch or batch.server and (batch.server ~= record.server or batch.term > tonumber(record.term))
if is_new then (use 'record').begin_epoch(batch) end
if batch.news or (record.witnessed or 0) > batch.now or record.began > batch.now then (use 'record').update(batch) end

-- Once the clock has stepped back, the record keeps fences rising for all clients.
local floor = tonumber(batch.floor or 0)
if floor > batch.now_us and floor > tonumber(record.floor or 0) then record.floor, batch.record_changed = batch.floor, true end

-- The one place that decides whether grants are held back.
batch.paused = not batch.hasty and batch.now < record.opens

return batch
