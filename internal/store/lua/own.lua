-- Finds the holds of a run (direct.lua) that surely are their callers', by their text alone.
--
-- Takes    the kind of hold; where the lock keys start in ARGV; their count.
-- Columns  how both the hold and the request start; the rest of the request, without the
--          closing brace; and the text that the hold has just before its "since".
-- Gives    for each operation, the hold's text as hold.lua gives it, or false; the hold's
--          other fields, in a table that it may share with others; and the set of the
--          operations whose lock is awaited, or false if there is none.

local kind, first, n = ...
local ARGV, try_call, find, batch = ARGV, redis.pcall, string.find, use 'batch'

local queues = not batch.cluster and redis.call('EXISTS', unpack(ARGV, first + n, first + 2 * n - 1))
local values = queues and n > 1 and redis.call('MGET', unpack(ARGV, first, first + n - 1)) or {nil}
local holds, awaited, h, last_tail = {nil}, false, nil, nil
for i = 1, n do
  local k = first + i - 1
  local key, alive, start, value = ARGV[k], ARGV[k + n], ARGV[k + 2 * n], values[i]
  local queue = (queues == 0 or n == 1) and queues
    or try_call('EXISTS', alive, batch.cluster and (use 'slot').keys(alive) or alive) -- no number while its slot moves
  if value == nil and type(queue) == 'number' then value = redis.call('GET', key) end

  local _, at
  if value and not (batch.locks and batch.locks[key]) and find(value, start, 1, true) == 1 then
    _, at = find(value, ARGV[k + 4 * n], #start, true)
  end
  local tail = at and value:sub(at + 1)
  if tail and tail ~= last_tail then -- holds that began together often end together
    local since, rest = tail:match('^(%d+),"localTime":%d+(.*)')
    h, last_tail = since and {kind = kind, since = tonumber(since), value = ''}, tail
    if h and rest ~= '}' then
      h.waited, h.expires = tonumber(rest:match('^,"waited":(%d+)')), tonumber(rest:match(',"expires":(%d+)}$'))
    end
  end

  if tail and h and (h.expires or batch.now) >= batch.now then
    values[i], holds[i] = h.expires and (use 'hold').without_expiry(value) or value, h
    if queue > 0 then
      awaited = awaited or {}
      awaited[i] = true
    end
  else
    values[i] = false
  end
end
return values, holds, awaited
