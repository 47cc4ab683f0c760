-- A lock and its holds: who is admitted, and how a hold is made, extended and ended.
-- An exclusive hold is the value of the lock key. Others form a pool (pool.lua).
--
-- A lock has  key, alive  its key, and the side key that exists while someone waits
--             held        how many hold it; hold or pool, which
--             waiting     0 if nobody waits; otherwise nil until queue.lua has counted

local call, try_call, format, unpack = redis.call, redis.pcall, string.format, unpack
local batch = use 'batch'
local now, record = batch.now, batch.record

local locks, fetched, quiet = {}, {}, false
-- What flush writes: fence counters, the index, the history, and news for watchers.
local counters, expiries, names, old_expiries, old_names = {}, {}, {}, {}, {}
local changes = (record.watched or 0) > now and {}

local Lock = {names = names, old_expiries = old_expiries, old_names = old_names}

-- Reads all the locks of the batch in two commands, and finds whether all are quiet:
-- nobody waits, and no key is of another type.
function Lock.prefetch()
  local ARGV, keys, others, a, n = ARGV, {}, {}, 2, 0
  while ARGV[a] do
    local last = a + 2 + 2 * ARGV[a + 3]
    for k = a + 4, last, 2 do
      n = n + 1
      keys[n], others[n] = ARGV[k], ARGV[k + 1]
    end
    a = last + 2
  end
  if batch.cluster or n == 0 or n > 500 then return end
  local values = try_call('MGET', unpack(keys))
  if values.err then return end -- an ACL denies one key, which must fail alone
  for i = 1, n do
    fetched[keys[i]] = values[i]
    if not values[i] then others[#others + 1] = keys[i] end
  end
  quiet = try_call('EXISTS', unpack(others)) == 0
end

function Lock.forget()
  locks, fetched, quiet = {}, {}, false
end

function Lock.load(key, alive)
  local lock = locks[key]
  if lock then return lock end
  lock = {key = key, alive = alive, held = 0, waiting = 0, counter = batch.sys .. 'fence'}
  local value = fetched[key]
  if batch.cluster then
    (use 'slot').enter(lock)
  elseif not quiet and call('EXISTS', alive) > 0 then
    lock.waiting = nil
  end
  if not value and not (quiet and value == false) then value = try_call('GET', key) end

  local h
  if type(value) == 'string' then
    h = (use 'hold').decode(value)
  elseif value then
    if not value.err:find('WRONGTYPE', 1, true) then error(value.err, 0) end
    h, lock.not_string = {kind = 'foreign'}, true
  end
  -- A TTL, where the key has one, overrides the expiry in the data.
  if h and h.expires then
    h.left = call('PTTL', key)
    if h.left == -1 then
      h.left = h.expires - now
      if h.left < 0 then h, lock.lapsed = nil, true end
    end
  end
  if h and h.kind == 'pool' then h = (use 'pool').load(lock, h) end
  if h then lock.hold, lock.held = h, 1 end
  locks[key] = lock
  return lock
end

-- The admission rule. No limit means exclusive, and -1 means any number.
function Lock.admits(lock, who)
  if lock.held == 0 then return true end
  return lock.pool ~= nil and lock.pool.limit == who.limit and (who.limit < 0 or lock.held < who.limit)
end

-- A lease is known by its uid, and a claim by its owner and tab. A claim without a
-- fence is PHP's, which knows no tabs.
function Lock.hold_of(lock, who)
  if lock.pool then return who.kind == 'lease' and (use 'pool').member(lock, who.uid) or nil end
  local h = lock.hold
  if not h or h.kind ~= who.kind then return nil end
  if h.kind == 'lease' then return h.uid == who.uid and h or nil end
  return h.owner == who.owner and (h.tab == who.tab or not h.fence or who.anyTab) and h or nil
end

-- The ms until the hold expires, or -1 if it never does.
function Lock.left(lock, h)
  h.left = h.left or call('PTTL', lock.key)
  return h.left
end

-- Tells watchers of a change, and of a new hold that may be over before they look.
local function changed(lock, h)
  if changes then changes[#changes + 1] = h and lock.key .. '\t' .. h.value or lock.key end
end
Lock.changed = changed

-- Makes the hold last ms from now. Always a real write: WAIT ignores a script without one.
-- With rewrite, its value has changed.
local function store(lock, h, ms, rewrite)
  h.left = ms
  if lock.pool then
    (use 'pool').store(lock, h, ms, rewrite)
  elseif batch.cache and h.value then
    call('SET', lock.key, h.value:sub(1, -2) .. format(',"expires":%d}', now + ms))
  elseif rewrite then
    call('SET', lock.key, h.value, 'PX', format('%d', ms))
  else
    call('PEXPIRE', lock.key, format('%d', ms))
  end
  if not h.value then return end
  -- The entry has the whole hold, so that the history can have it after it has expired.
  local n = #expiries
  expiries[n + 1], expiries[n + 2] = format('%d', now + ms), lock.alive .. '\n' .. h.value
end
Lock.store = store

-- Adds a hold's entries by name and by owner to a list, each after score if there is one.
local function name_entries(list, key, h, score)
  local n, entry = #list, key .. '\n' .. h.fence
  if score then
    list[n + 1], list[n + 2], list[n + 3], list[n + 4] = score, 'n' .. entry, score, 'o' .. h.owner .. '\n' .. entry
  else
    list[n + 1], list[n + 2] = 'n' .. entry, 'o' .. h.owner .. '\n' .. entry
  end
end
Lock.name_entries = name_entries

-- The clock keeps fences rising when the counter is lost, and the counter and the
-- floor keep them rising when the clock steps back. With at_least, only raises the counter.
function Lock.next_fence(lock, at_least)
  local last = counters[lock.counter] or math.max(tonumber(call('GET', lock.counter)) or 0, tonumber(record.floor or 0))
  local fence = at_least and math.max(last, at_least) or math.max(last + 1, batch.now_us)
  counters[lock.counter] = fence
  return format('%d', fence)
end

-- Turns a request into a hold, which is its text with a few fields more. The caller
-- has checked admission.
function Lock.grant(lock, who, ticket, ms, fence, since, waited)
  local h = who
  h.fence, h.since, h.waited = fence or Lock.next_fence(lock), since or now, waited
  h.value = ticket:sub(1, -2) .. format(waited and ',"fence":"%s","since":%d,"localTime":%d,"waited":%d}'
    or ',"fence":"%s","since":%d,"localTime":%d}', h.fence, h.since, (h.since - h.since % 1000) / 1000, waited)
  if h.limit then (use 'pool').admit(lock, h) else lock.hold = h end
  lock.held, lock.lapsed = lock.held + 1, nil
  store(lock, h, ms, true)
  name_entries(names, lock.key, h, '0')
  if h.kind == 'claim' and (record.noted or 0) > now then call('DEL', (use 'side').note_key(lock, h)) end
  changed(lock, h)
  return h
end

function Lock.remove(lock, h)
  lock.held = lock.held - 1
  if lock.pool then
    (use 'pool').remove(lock, h)
  else
    call('DEL', lock.key)
    lock.hold = nil
  end
  if h.value then
    old_expiries[#old_expiries + 1] = lock.alive .. '\n' .. h.value
    name_entries(old_names, lock.key, h)
  end
  changed(lock)
end

-- Keeps a hold in the index, although an earlier operation of this batch took it out.
function Lock.reinstate(lock, h)
  local entries = {lock.alive .. '\n' .. h.value}
  name_entries(entries, lock.key, h)
  for i = #old_expiries, 1, -1 do
    if old_expiries[i] == entries[1] then table.remove(old_expiries, i) end
  end
  for i = #old_names, 1, -1 do
    if old_names[i] == entries[2] or old_names[i] == entries[3] then table.remove(old_names, i) end
  end
end

-- unpack fails at 8,000 values.
local function write_all(command, key, list)
  for from = 1, #list, 1000 do call(command, batch.home .. key, unpack(list, from, math.min(from + 999, #list))) end
end

function Lock.flush()
  for counter, fence in pairs(counters) do call('SET', counter, format('%d', fence)) end
  write_all('ZADD', 'expiries', expiries)
  write_all('ZADD', 'names', names)
  write_all('ZREM', 'expiries', old_expiries)
  write_all('ZREM', 'names', old_names)
  -- Neither of these may fail a lock.
  if batch.ended then pcall((use 'history').flush) end
  if changes and changes[1] and not batch.full then pcall((use 'changes').append, changes) end
end

return Lock
