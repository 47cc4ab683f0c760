-- Watching. While the record says that someone watches, each call logs the locks that it
-- changed, so that idle names cost a watcher next to nothing.
--
-- "changes"  chunks, numbered without gaps. A chunk is its number, and then a line for
--            each change: KEY, and for a grant also \t HOLD.

local call, format = redis.call, string.format
local batch, Side = use 'batch', use 'side'
local KEY, now = batch.home .. 'changes', batch.now

local CHUNK, MOST_CHUNKS = 16, 2048
local WATCH_TIME = 5000 -- ms for which the log is kept up after a watcher's last look

local function last_number()
  return tonumber(call('ZRANGE', KEY, -1, -1, 'WITHSCORES')[2])
end

local Changes = {}

function Changes.append(lines)
  local number = last_number()
  if not number then return end
  for from = 1, #lines, CHUNK do
    number = number + 1
    local text = format('%d', number)
    call('ZADD', KEY, text, text .. '\n' .. table.concat(lines, '\n', from, math.min(from + CHUNK - 1, #lines)))
  end
  call('ZREMRANGEBYRANK', KEY, 0, -MOST_CHUNKS - 1)
end

-- Request  after, the last number seen; needle, which a chunk must contain.
-- Reply    "complete" unless changes were missed.
function Changes.changes(_, ask)
  if batch.unwritable or batch.full then return {status = 'seen', to = '0'} end
  local Record = use 'record'
  local left, last = (Record.fields.watched or 0) - now, last_number()
  if left <= 0 or not last then
    last, left = batch.now_us, 0
    call('DEL', KEY)
    call('ZADD', KEY, format('%d', last), format('%d', last))
  end
  if left < WATCH_TIME / 2 or left > WATCH_TIME then
    Record.change().watched = now + WATCH_TIME
    Side.expire(KEY, WATCH_TIME + 1000)
  end
  local after, found = tonumber(ask.after), {}
  local chunks = after > 0 and call('ZRANGEBYSCORE', KEY, '(' .. ask.after, '+inf') or {}
  for _, chunk in ipairs(chunks) do
    if chunk:find(ask.needle, 1, true) then found[#found + 1] = chunk end
  end
  return {status = 'seen', lines = found[1] and found, to = format('%d', last), complete = after + #chunks == last}
end

-- The values of the keys in the request, for changes that other programs make. A key that
-- cannot be read gives 0.
function Changes.glance(_, keys)
  local values = not batch.cluster and redis.pcall('MGET', unpack(keys))
  if values and not values.err then return values end
  values = {}
  for i, key in ipairs(keys) do
    local value = redis.pcall('GET', key)
    values[i] = type(value) == 'table' and 0 or value
  end
  return values
end

return Changes
