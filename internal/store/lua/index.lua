-- The index of a primary's holds. It is a hint: whoever reads it checks the lock key.
--
-- "young"     by expiry: ALIVE_KEY \n HOLD. Most holds end while they are here, and so never
--             cost the other two anything.
-- "expiries"  the same for older holds, and each side key that has no TTL.
-- "names"     for those holds, in byte order: n KEY \n FENCE, and o OWNER \n KEY \n FENCE.

local call = redis.call
local batch = use 'batch'
local now, YOUNG, EXPIRIES, NAMES = batch.now, batch.home .. 'young', batch.home .. 'expiries', batch.home .. 'names'

-- A sweep leaves about this many holds in "young", and a reader takes twice as many out.
local MOST_YOUNG = 1000

-- Gives an entry's two names, its hold, and the arguments of Lock.load.
local function read(entry)
  local split = entry:find('\n', 1, true)
  local h, key, alive = cjson.decode(entry:sub(split + 1)), (use 'side').lock_keys(entry:sub(1, split - 1))
  local name = key .. '\n' .. h.fence
  return 'n' .. name, 'o' .. h.owner .. '\n' .. name, h, key, alive
end

-- Moves entries on from "young". They are its first, each followed by its score.
local function promote(young)
  if not young[1] then return end
  for from = 1, #young, 500 do
    local expiries, names = {}, {}
    for i = from, math.min(from + 499, #young), 2 do
      local n, by_name, by_owner = #names, read(young[i])
      expiries[n / 2 + 1], expiries[n / 2 + 2] = young[i + 1], young[i]
      names[n + 1], names[n + 2], names[n + 3], names[n + 4] = '0', by_name, '0', by_owner
    end
    call('ZADD', EXPIRIES, 'GT', unpack(expiries)) -- a renewal may have been entered there already
    call('ZADD', NAMES, unpack(names))
  end
  call('ZREMRANGEBYRANK', YOUNG, 0, #young / 2 - 1)
end

local Index = {}

function Index.forget_names(entries)
  for from = 1, #entries, 500 do
    local names = {}
    for i = from, math.min(from + 499, #entries) do names[#names + 1], names[#names + 2] = read(entries[i]) end
    call('ZREM', NAMES, unpack(names))
  end
end

-- Enters a hold as it is, without touching it.
function Index.enter(lock, h)
  local left, entry = (use 'lock').left(lock, h), lock.alive .. '\n' .. h.value
  local by_name, by_owner = read(entry)
  call('ZADD', EXPIRIES, now + (left < 0 and 3600000 or left), entry)
  call('ZADD', NAMES, '0', by_name, '0', by_owner)
end

-- An entry has come due. Its hold has expired, or another program has extended it.
local function settle(entry, expiry)
  local by_name, by_owner, h, key, alive = read(entry)
  local reachable, lock = pcall((use 'lock').load, key, alive)
  local live = reachable and (use 'view').with_fence(lock, h.fence)
  if live then return Index.enter(lock, live) end
  call('ZREM', NAMES, by_name, by_owner)
  if not reachable then return end -- its slot has moved, and the new primary takes it in
  if lock.lapsed then call('DEL', key) end
  (use 'ending').changed(key)
  h.value = entry:sub(#alive + 2)
  if h.kind == 'lease' and h.uid:sub(-9) == ':released' then return end
  (use 'history').add(key, h, 'expired', expiry)
  if h.kind == 'lease' and not h.detached then (use 'lapse').note(lock, expiry) end
end

-- Gives whether some that are due may be left.
function Index.sweep(most)
  local before, surplus = string.format('%d', now - 1), call('ZCARD', YOUNG) - MOST_YOUNG
  if surplus > 0 then promote(call('ZRANGE', YOUNG, 0, math.min(surplus, most) - 1, 'WITHSCORES')) end
  local young = surplus > -MOST_YOUNG and call('ZRANGEBYSCORE', YOUNG, '-inf', before, 'WITHSCORES', 'LIMIT', 0, most) or {}
  promote(young)
  local due = call('ZRANGEBYSCORE', EXPIRIES, '-inf', before, 'WITHSCORES', 'LIMIT', 0, most)
  local some_left = #due / 2 == most or #young / 2 == most
  batch.backlog = some_left or surplus > most
  if not due[1] then return some_left end
  call('ZREMRANGEBYRANK', EXPIRIES, 0, #due / 2 - 1)
  for i = 1, #due, 2 do -- side keys first, since settling a hold may set one anew
    if not due[i]:find('\n', 1, true) and redis.pcall('PTTL', due[i]) == -1 then call('UNLINK', due[i]) end
  end
  for i = 1, #due, 2 do
    if due[i]:find('\n', 1, true) then pcall(settle, due[i], tonumber(due[i + 1])) end
  end
  return some_left
end

-- Brings "names" up to date, and says whether there is more to do. It gives the entries
-- with this prefix that it cannot store, for a user who may not write.
local function catch_up(prefix)
  local young, unstored = call('ZRANGE', YOUNG, 0, 2 * MOST_YOUNG - 1, 'WITHSCORES'), {}
  if not batch.unwritable then
    promote(young)
    return unstored, #young == 4 * MOST_YOUNG
  end
  for i = 1, #young, 2 do
    local entry = select(prefix:sub(1, 1) == 'n' and 1 or 2, read(young[i]))
    if entry:sub(1, #prefix) == prefix then unstored[#unstored + 1] = entry end
  end
  return unstored, false
end

-- Drops entries whose holds ended while their slot was with another primary, which would be
-- taken for expired. It goes on from an expiry, and gives the next, or nothing at the end.
function Index.prune(after)
  catch_up('n')
  after = '(' .. (after or string.format('%d', now + 1))
  local last, gone = call('ZRANGEBYSCORE', EXPIRIES, after, '+inf', 'WITHSCORES', 'LIMIT', 500, 1)[2], {}
  for _, entry in ipairs(call('ZRANGEBYSCORE', EXPIRIES, after, last or '+inf')) do
    if entry:find('\n', 1, true) then
      local _, _, h, key, alive = read(entry)
      local reachable, lock = pcall((use 'lock').load, key, alive)
      if reachable and not (use 'view').with_fence(lock, h.fence) then
        gone[#gone + 1] = entry
        call('ZREM', EXPIRIES, entry)
      end
    end
  end
  Index.forget_names(gone)
  return last
end

local function starting_with(prefix, after, offset, most)
  return call('ZRANGE', NAMES, after and '(' .. after or '[' .. prefix, '(' .. prefix .. '\255', 'BYLEX', 'LIMIT', offset, most)
end

-- Whether the owner would have more than quota holds with count more.
function Index.exceeds(owner, quota, count)
  local prefix, made = 'o' .. owner .. '\n', batch.made or {}
  batch.owned = batch.owned or catch_up(prefix) and {counted = 0, by = {}}
  local owned = batch.owned
  for i = owned.counted + 2, #made, 2 do -- those of this batch
    local _, _, h = read(made[i])
    owned.by[h.owner], owned.counted = (owned.by[h.owner] or 0) + 1, i
  end
  local room = quota - count - (owned.by[owner] or 0)
  return room < 0 or starting_with(prefix, nil, room, 1)[1] ~= nil
end

-- Request  prefix, of the entries; after, the key that the last page ended with; most.
function Index.list(_, ask)
  local entries, more = catch_up(ask.prefix)
  if more then return {status = 'again'} end
  if ask.after then entries = {} end
  for _, entry in ipairs(starting_with(ask.prefix, ask.after and ask.after .. '\n~', 0, ask.most)) do
    entries[#entries + 1] = entry
  end
  return {status = 'seen', lines = entries[1] and entries}
end

function Index.count(_, ask)
  return #catch_up(ask.prefix) + #starting_with(ask.prefix, nil, 0, ask.most)
end

return Index
