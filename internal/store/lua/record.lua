-- The server's record, checked against what the caller knows. A record is calm from the time
-- that this sets nothing in the batch, and while it is calm and unchanged, few calls read it.
--
-- Caller  server  the server's run id, if the caller may know it; term, see epoch.lua
--         pause   for how long a server that is new to its locks grants nothing, in ms
--         hasty   the caller ignores that pause
--         floor   the highest fence that the caller has seen
--         news    something for the record (epoch.lua)

local batch = use 'batch'
local caller, now = cjson.decode(ARGV[5]), batch.now
local record = batch.record_text and cjson.decode(batch.record_text) or {}

local is_new = not record.epoch or caller.server and (caller.server ~= record.server or caller.term > tonumber(record.term))
if is_new then (use 'epoch').begin(record, caller) end
if caller.news or (record.witnessed or 0) > now or record.began > now then (use 'epoch').update(record, caller) end

-- Once the clock has stepped back, the record keeps fences rising for all clients.
local floor = tonumber(caller.floor or 0)
if floor > batch.now_us and floor > tonumber(record.floor or 0) then record.floor, batch.record_changed = caller.floor, true end

-- The one place that decides whether grants are held back.
batch.paused = not caller.hasty and now < record.opens
batch.changes = (record.watched or 0) > now and {}
batch.noted, batch.floor = (record.noted or 0) > now, tonumber(record.floor or 0)

local Record = {fields = record}

-- Gives the fields, which will be stored at the end of the call.
function Record.change()
  batch.record_changed = true
  return record
end

-- Stores the record if it has changed, and gives the time in µs from which it is calm, or 0.
function Record.save()
  if batch.record_changed then
    if batch.unwritable then return 0 end
    batch.record_text = cjson.encode(record)
    redis.call('SET', KEYS[1], batch.record_text)
  end
  local last = math.max(record.opens, record.began, record.witnessed or 0, record.watched or 0, record.noted or 0)
  return math.max(1000 * last, batch.floor + 1)
end

return Record
