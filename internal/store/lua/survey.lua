-- Takes into the index what it lacks: holds that an older release stored, and those that
-- came with a slot. It walks the database a step at a time. The progress is stored, so
-- all clients share one walk.
--
-- The "survey" key has  finished, when the last walk ended, and for which slots;
--                       cursor, epoch and walking, the slots, of the walk under way;
--                       small, if the last walk was a single step;
--                       pruning, how far Index.prune has come, or pruned, for which slots it is through.

local call = redis.call
local batch, Lock, Index, Side = use 'batch', use 'lock', use 'index', use 'side'
local KEY, now = batch.home .. 'survey', batch.now

local HOUR, MONTH = 3600000, 30 * 86400000
local SIDE_KEYS = {
  queue = true, alive = true, holds = true, expiries = true, lost = true, done = true, once = true, lapsed = true,
}

local function load()
  local state = cjson.decode(call('GET', KEY) or '{}')
  if state.epoch ~= (use 'record').fields.epoch then state.cursor = nil end -- it means nothing to another process
  return state
end

-- A side key without a TTL that came with its slot would otherwise stay for ever.
local function adopt_side_key(key)
  local kind, expiries = key:match('}.*:(%a+)$'), batch.home .. 'expiries'
  if not SIDE_KEYS[kind] or batch.ttls and batch.ttls[key] then return end
  if call('PTTL', key) ~= -1 or call('ZSCORE', expiries, key) then return end
  call('ZADD', expiries, kind == 'once' and call('GET', key):match('^%d+') or now + MONTH, key)
end

local function adopt_lock(alive)
  local lock = Lock.load(Side.lock_keys(alive))
  if lock.lapsed then call('DEL', lock.key) end
  for _, h in ipairs((use 'view').holders(lock, -1)) do
    if h.value then Index.enter(lock, h) end
  end
end

local Survey = {}

-- Makes a step, if a walk is due, and gives the lock keys that it met.
-- Request  pattern; slots, a checksum; eager, for a caller that is about to list.
function Survey.survey(_, ask)
  local state = load()
  local complete = state.finished ~= nil and state.slots == ask.slots
  local due = state.cursor or not complete or math.abs(now - state.finished) > HOUR or ask.eager and state.small
  if batch.unwritable or batch.full or not due or ask.eager and complete and state.cursor then
    return {status = 'seen', complete = true}
  end
  if state.finished and not complete and state.pruned ~= ask.slots then
    state.pruning = Index.prune(state.pruning)
    state.pruned = not state.pruning and ask.slots or nil
    call('SET', KEY, cjson.encode(state))
    return {status = 'again'}
  end
  local step, keys = call('SCAN', state.cursor or '0', 'MATCH', ask.pattern, 'COUNT', 2000), {}
  for _, key in ipairs(step[2]) do
    if key:sub(1, #batch.sys) == batch.sys then pcall(adopt_side_key, key) else keys[#keys + 1] = key end
  end
  return {status = 'seen', lines = keys[1] and keys, from = state.cursor or '0', to = step[1], complete = complete}
end

-- Ends that step. Request  locks, as their "alive" keys; from, to and slots.
function Survey.adopt(_, ask)
  for _, alive in ipairs(ask.locks or {}) do pcall(adopt_lock, alive) end
  local state = load()
  if (state.cursor or '0') ~= ask.from then return 0 end
  state.cursor, state.epoch = ask.to, (use 'record').fields.epoch
  if ask.from == '0' then state.walking = ask.slots end
  if ask.to == '0' then state = {finished = now, slots = state.walking, small = ask.from == '0'} end
  call('SET', KEY, cjson.encode(state))
  return 0
end

return Survey
