-- Moves chunks of old histories to the ends of the streams, and takes over the old retention.
--
-- KEYS   the new history's state
-- ARGV   the number of homes, and those; then for each chunk, in the order of their serial numbers:
--        its key, its text, its class, and the lines to keep
-- Reply  how many of the chunks were still there

local call, format = redis.call, string.format
local CLASSES = {'claims', 'leases', 'jobs', 'breaks'}

call('PERSIST', KEYS[1]) -- a first write that a full server accepts lets the others through

local function load_state(key)
  local ok, state = pcall(cjson.decode, call('MGET', key)[1] or '{}')
  return ok and type(state) == 'table' and state or {}
end

local state, homes = load_state(KEYS[1]), {unpack(ARGV, 2, ARGV[1] + 1)}
local before = cjson.encode(state)

for _, home in ipairs(homes) do
  local old = load_state(home .. 'history')
  state.began = state.began or tonumber(old.began)
  if tonumber(old.age) and tonumber(old.room) then state.age, state.room = tonumber(old.age), tonumber(old.room) end
  for _, class in ipairs(CLASSES) do
    local from = tonumber(old[class .. '_from'])
    if from then state[class .. '_from'] = math.max(from, state[class .. '_from'] or 0) end
  end
end

local sys, MOST_JOBS = KEYS[1]:sub(1, -#'ended' - 1), 10000

-- Keeps a line as its job's last success or failure, as the lock script's runs.lua does, unless there is a later one.
local function note_run(line)
  local key, ended, details, hold = line:match('^([^\t]*)\t(%d+)\t[^\t]*\t([^\t]*)\t(.*)')
  if not key or not hold:find('"role":"job"', 1, true) or hold:find('"uid":"[^"]*:released"') then return end
  local field, order = (details == '{"exit":0}' and 'success\n' or 'failure\n') .. key, sys .. 'jobs:order'
  local last = call('HGET', sys .. 'jobs', field)
  if last and tonumber(last:match('\t(%d+)') or 0) > tonumber(ended) then return end
  local recurs = call('ZSCORE', order, key)
  if not recurs and call('ZCARD', order) >= MOST_JOBS then
    local oldest = call('ZRANGE', order, 0, 0)[1]
    call('ZREM', order, oldest)
    call('HDEL', sys .. 'jobs', 'success\n' .. oldest, 'failure\n' .. oldest, 'skipped\n' .. oldest, 'folded\n' .. oldest)
  end
  call('HSET', sys .. 'jobs', field, line)
  call('ZADD', order, 'GT', format('%d', recurs and 2 * ended or ended), key)
end

-- A chunk keeps its number, and so its place and its cursors, unless the streams have gone past that.
local taken = 0
for at = #homes + 2, #ARGV, 4 do
  local key, chunk, class, lines = unpack(ARGV, at, at + 3)
  local serial = tonumber(call('ZSCORE', key, chunk))
  if serial and lines ~= '' and state.age ~= 0 then
    serial = math.max(serial, (tonumber(state.serial) or 0) + 1)
    call('XADD', KEYS[1] .. ':' .. class, format('%d-%d', math.floor(serial / 1000), serial % 1000), 'holds', lines)
    state[class] = (state[class] or 0) + math.floor(#lines * 1.15) + 32 -- as the lock script counts it
    state.serial = format('%d', serial)
  end
  if serial and (class == 'jobs' or class == 'breaks') then
    for line in lines:gmatch('[^\n]+') do note_run(line) end
  end
  taken = taken + call('ZREM', key, chunk)
end

if cjson.encode(state) ~= before then call('SET', KEYS[1], cjson.encode(state)) end

-- The old state goes last, since a released client that lacks it trims to the default retention.
for _, home in ipairs(homes) do
  local left = 0
  for _, class in ipairs(CLASSES) do left = left + call('EXISTS', home .. 'history:' .. class) end
  if left == 0 then call('DEL', home .. 'history') end
end
return taken
