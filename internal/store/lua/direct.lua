-- Answers the commonest requests without decoding any JSON, which would cost more than all
-- the rest: those about an exclusive hold on a lock that nobody else holds or awaits. It
-- gives nil for whatever it is not sure of, and the verb's own module then answers.
--
-- A client that wants this adds two numbers to the verb. For a grant they are 0 and its TTL.
-- For a request about a hold, the first is how many bytes the request shares with the start
-- of that hold, the second a renewal's TTL, and the request ends with the fence.

local call, try_call = redis.call, redis.pcall
local batch, Fetch, Ledger = use 'batch', use 'fetch', use 'ledger'
local values, hints = Fetch.values, {}
local counter = batch.sys .. 'fence'
local may_grant = not (batch.paused or batch.full)
local has_notes = (batch.record.noted or 0) > batch.now

return function(hint, request, key, alive)
  local parts = hints[hint]
  if not parts then
    parts = {hint:match('^(%a+) (%d+) (%d+)$')}
    parts[2], hints[hint] = tonumber(parts[2]), parts
  end
  local verb, shared, ms = parts[1], parts[2], parts[3]

  local value, guard = values[key], alive
  if batch.cluster then guard, counter = (use 'slot').keys(alive) end
  if shared == 0 then
    if not may_grant or value or has_notes and request:find('^{"kind":"claim"') then return nil end
    if not Fetch.quiet and try_call('EXISTS', key, alive, guard) ~= 0 then return nil end
    local fence = Ledger.next_fence(counter)
    value = Ledger.value(request, fence)
    values[key] = Ledger.write(key, value, ms, true)
    Ledger.enter(key, alive, value, ms, true, true)
    return fence
  end

  if not Fetch.quiet and try_call('EXISTS', alive, guard) ~= 0 then return nil end
  if value == nil then value = try_call('GET', key) end
  if type(value) ~= 'string' or value:find(request:sub(1, shared), 1, true) ~= 1 then return nil end
  local fence_start = request:find(',"fence":"', shared, true)
  local _, fence_end = value:find(request:sub(fence_start, -2), shared, true)
  local since = fence_end and value:match('^,"since":(%d+),"localTime":%d+}$', fence_end + 1)
  if not since then return nil end
  since = tonumber(since)

  if verb ~= 'release' then
    local left = call('PTTL', key)
    if verb == 'check' then return left end
    if left > tonumber(ms) then return nil end
    values[key] = Ledger.write(key, value, ms)
    Ledger.enter(key, alive, value, ms)
    return tonumber(ms)
  end
  call('DEL', key)
  values[key] = false
  Ledger.strike(key, alive, value)
  local h = {kind = value:byte(10) == 99 and 'claim' or 'lease', since = since, value = value} -- 99 is "c"
  if Ledger.is_memorable(h) or request:find(',"long":', shared, true) then
    (use 'history').add(key, h, 'released', batch.now)
  end
  return h.kind == 'claim' and {tonumber(request:sub(fence_start + 10, -3)), since} or 0
end
