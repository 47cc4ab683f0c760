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
