-- The writes that every way of making or extending a hold shares: its fence and text, its
-- key, and its entries in the index and the watchers' log. All but the key are gathered in
-- the batch, for flush.lua.

local batch = use 'batch'
local last_since, last_times, last_ms, last_expiry

-- Gives a new hold's fence and text. That is its request's, given without the closing brace,
-- with a few fields more. A hold that comes back brings its fence and start.
--
-- The clock keeps fences rising when the counter is lost, and the counter and the floor keep
-- them rising when the clock steps back.
local function mint(counter, request, fence, since, waited)
  batch.counters = batch.counters or {}
  local last = batch.counters[counter] or math.max(tonumber(redis.call('GET', counter)) or 0, batch.floor)
  fence, since = fence or last < batch.now_us and batch.now_us or last + 1, since or batch.now
  batch.counters[counter] = fence > last and fence or last
  if since ~= last_since then
    last_since, last_times = since, string.format('","since":%d,"localTime":%d', since, (since - since % 1000) / 1000)
  end
  return fence, request .. string.format(',"fence":"%d', fence) .. last_times
    .. (waited and string.format(',"waited":%d}', waited) or '}')
end

-- Gives the time that is ms from now, as text.
local function expiry(ms)
  if ms ~= last_ms then last_ms, last_expiry = ms, string.format('%d', batch.now + ms) end
  return last_expiry
end

-- Makes a lock key last ms. A foreign hold has no value of ours, and keeps its own.
-- Always a real write: WAIT ignores a script without one.
local function write(key, value, ms)
  if not value then return (use 'side').expire_last(key, ms) end
  if batch.ttls then batch.ttls[key] = nil end
  if batch.cache then
    redis.call('SET', key, value:sub(1, -2) .. ',"expires":' .. expiry(ms) .. '}')
  else
    redis.call('SET', key, value, 'PXAT', expiry(ms)) -- flush.lua says why not PX
  end
end

-- Enters that a hold lasts ms from now. The entry has the whole hold, so that the history
-- can have it after it has expired. Watchers get a granted one, since it may be over before
-- they look.
local function enter(key, alive, value, ms, is_new, granted)
  local name = is_new and 'made' or 'extended'
  local list, changes = batch[name] or {nil, nil}, batch.changes
  local n = #list
  batch[name], list[n + 1], list[n + 2] = list, expiry(ms), alive .. '\n' .. value
  if changes and is_new then changes[#changes + 1] = granted and key .. '\t' .. value or key end
end

return {mint = mint, write = write, enter = enter}
