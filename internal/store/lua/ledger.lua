-- The writes that every way of changing a lock shares: the value of a new hold, its fence,
-- its key, and its entries in the index and the watchers' log. All but the lock keys are
-- written together, at the end of the call.

local call, format = redis.call, string.format
local batch = use 'batch'

-- made and extended have a score and a member in turn. index.lua has the format.
local counters, made, extended, ended = {}, {nil, nil}, {}, {nil}
local changes = batch.watched and {}
local last_since, last_times, last_ms, last_expiry

-- The clock keeps fences rising when the counter is lost, and the counter and the floor
-- keep them rising when the clock steps back. With at_least, this only raises the counter.
local function next_fence(counter, at_least)
  local fence = counters[counter] or math.max(tonumber(call('GET', counter)) or 0, batch.floor)
  if at_least then
    fence = math.max(fence, at_least)
  else
    fence = fence < batch.now_us and batch.now_us or fence + 1
  end
  counters[counter] = fence
  return fence
end

-- The text that follows "since": in a hold.
local function times(since)
  if since ~= last_since then
    last_since, last_times = since, format('%d,"localTime":%d', since, (since - since % 1000) / 1000)
  end
  return last_times
end

-- A hold is its request's text, given without the closing brace, with a few fields more.
local function new_value(request, fence, since, waited)
  return request .. format(',"fence":"%d","since":', fence) .. times(since or batch.now)
    .. (waited and format(',"waited":%d}', waited) or '}')
end

-- Enters that a hold lasts ms from now, which is given as text. The entry has the whole
-- hold, so that the history can have it after it has expired. Watchers get a granted one,
-- since it may be over before they look.
local function enter(key, alive, value, ms, is_new, granted)
  if ms ~= last_ms then last_ms, last_expiry = ms, format('%d', batch.now + ms) end
  local list = is_new and made or extended
  local n = #list
  list[n + 1], list[n + 2] = last_expiry, alive .. '\n' .. value
  if changes and is_new then changes[#changes + 1] = granted and key .. '\t' .. value or key end
end

-- Tells watchers that the lock has changed, and with a value takes that hold's entry out.
-- Another program's hold has no value, and no entry.
local function changed(key, alive, value)
  if value then ended[#ended + 1] = alive .. '\n' .. value end
  if changes then changes[#changes + 1] = key end
end

-- Makes an exclusive hold last ms. Always a real write: WAIT ignores a script without one.
local function write(key, value, ms, is_new)
  if batch.cache and value then
    call('SET', key, value:sub(1, -2) .. format(',"expires":%d}', batch.now + ms))
  elseif is_new then
    call('SET', key, value, 'PX', ms)
  else
    call('PEXPIRE', key, ms)
  end
end

-- Whether the history keeps a hold that was released.
local function is_memorable(h)
  return h.kind == 'claim' or h.role ~= nil or batch.now - h.since >= 1000 or (h.waited or 0) >= 1000
end

-- unpack fails at 8,000 values.
local function write_all(command, key, list)
  local count = 0
  for from = 1, #list, 1000 do
    count = count + call(command, batch.home .. key, unpack(list, from, math.min(from + 999, #list)))
  end
  return count
end

local function flush()
  for counter, fence in pairs(counters) do call('SET', counter, format('%d', fence)) end
  write_all('ZADD', 'young', made)
  -- A hold that "expiries" lacked has no entries by name, which it gets when it leaves "young".
  if write_all('ZADD', 'expiries', extended) > 0 then write_all('ZADD', 'young', extended) end
  write_all('ZREM', 'young', ended)
  if write_all('ZREM', 'expiries', ended) > 0 then (use 'index').forget_names(ended) end
  -- Neither of these may fail a lock.
  if batch.ended then pcall((use 'history').flush) end
  if changes and changes[1] and not batch.full then pcall((use 'changes').append, changes) end
end

return {
  made = made, ended = ended, next_fence = next_fence, times = times, value = new_value, enter = enter,
  changed = changed, write = write, is_memorable = is_memorable, flush = flush,
}
