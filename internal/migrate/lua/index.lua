-- Takes entries out of an old index, once their locks and pools are in the new one.
--
-- KEYS   the home's "young"
-- ARGV   the partition's SYS; then the entries

local call, format = redis.call, string.format
local LAPSE_TIME = 5000 -- ms for which the expiry of a process's lease is noted

local clock = call('TIME')
local now_us = clock[1] * 1000000 + clock[2]
local now = math.floor(now_us / 1000)
local home, sys = KEYS[1]:sub(1, -#'young' - 1), ARGV[1]
local DUE_KEY = sys .. 'index:due'

call('PERSIST', DUE_KEY) -- a first write that a full server accepts lets the others through

-- A pool's keys get no entry: they go with its last member.
local function take_side_key(key, expiry)
  if key:find(':%d+:holds$') or key:find(':%d+:expiries$') or call('EXISTS', key) == 0 then return end
  call('ZADD', DUE_KEY, 'GT', format('%d', expiry), key)
  call('PERSIST', key)
end

-- A hold that is still stored, even one that has expired, is the sweep's to record.
local function is_stored(id, key, fence)
  local value = call('MGET', key)[1] or ''
  local stored = value:match('"fence":"(%d+)"')
  if stored and value:find('"kind":"pool"', 1, true) then return call('HEXISTS', sys .. id .. ':' .. stored .. ':holds', fence) == 1 end
  return stored == fence
end

-- A grant that rests on a witness must know that a process's lease has just expired.
local function note_lapse(id, expiry)
  local key = sys .. id .. ':lapsed'
  if expiry + LAPSE_TIME < now or expiry <= (tonumber(call('MGET', key)[1]) or 0) then return end
  call('SET', key, format('%d', expiry))
  call('ZADD', DUE_KEY, format('%d', expiry + LAPSE_TIME), key)
end

-- A hold that has gone before its time was ended by a client of format 2, which has recorded that.
-- One whose time is over is recorded as the old sweep would, and converted with the old history.
local function take_hold(alive, text, expiry, serial)
  local ok, hold = pcall(cjson.decode, text)
  if expiry >= now or not ok or type(hold) ~= 'table' or type(hold.fence) ~= 'string' then return end
  local id, is_lease = alive:sub(#sys + 1, -#':alive' - 1), hold.kind == 'lease'
  local key = id:match('^{%d+}(.+)') or id
  if is_lease and tostring(hold.uid):find(':released$') or is_stored(id, key, hold.fence) then return end
  local has_process = is_lease and not hold.detached
  local class = hold.role and 'jobs' or has_process and 'leases' or 'claims'
  call('ZADD', home .. 'history:' .. class, serial, serial .. '\n' .. key .. format('\t%d\texpired\t{}\t', expiry) .. text)
  if has_process then note_lapse(id, expiry) end
end

for at = 2, #ARGV do
  local entry = ARGV[at]
  -- A renewal may have left a hold in both sets.
  local young, older = tonumber(call('ZSCORE', KEYS[1], entry)), tonumber(call('ZSCORE', home .. 'expiries', entry))
  local expiry, alive, text = math.max(young or 0, older or 0), entry:match('^([^\n]*)\n(.*)')
  if (young or older) and alive then
    take_hold(alive, text, expiry, format('%d', now_us + at))
  elseif young or older then
    take_side_key(entry, expiry)
  end
  call('ZREM', KEYS[1], entry)
  call('ZREM', home .. 'expiries', entry)
end
call('UNLINK', home .. 'names')
-- Without this key, released clients would walk the database and fill their index again. They write it each hour.
call('PEXPIRE', home .. 'survey', 2 * 3600000)
return 0
