-- What callers are told. Nothing here writes, and no tab or identity leaves.

local function show(h)
  return {h.kind, h.owner or '', h.note or '', h.host or '', tonumber(h.fence) or 0,
    h.since or 0, h.left or -1, h.limit or 0, h.display or ''}
end

local function show_all(holds)
  local shown = {}
  for i, h in ipairs(holds) do shown[i] = show(h) end
  return shown
end

local function count_waiters(lock)
  if lock.waiting then return lock.waiting end
  local n = call('ZCOUNT', lock.alive, now + 1, '+inf')
  if n > 0 and (tonumber(call('ZSCORE', lock.alive, WATCH)) or 0) > now then n = n - 1 end
  return n
end

-- The live waiters at the front. A waiter's "since" is its arrival.
local function waiters(lock, most)
  local found = {}
  local front = call('ZRANGE', side(lock, 'queue'), 0, 2 * most - 1, 'WITHSCORES')
  for i = 1, #front, 2 do
    if #found < most and (tonumber(call('ZSCORE', lock.alive, front[i])) or 0) > now then
      local who = cjson.decode(front[i])
      who.since = math.floor(front[i + 1] / 1000)
      found[#found + 1] = who
    end
  end
  return found
end

local function view(lock, holds, most_waiters)
  local waiting = count_waiters(lock)
  local front = waiting > 0 and most_waiters > 0 and waiters(lock, most_waiters) or {}
  return {lock.index, lock.held, waiting, show_all(holds), show_all(front)}
end

-- A refusal shows a few holders only, so its cost does not grow with a pool.
local function refusal_view(lock)
  return view(lock, holders(lock, 10), 0)
end

local function full_view(lock)
  return view(lock, holders(lock, 1000), 100)
end

local function lost(lock, who)
  local reply = {'lost', {refusal_view(lock)}}
  local stored = who and call('GET', note_key(lock, who))
  local note = stored and cjson.decode(stored)
  if note and (not who.fence or who.fence == note.fence) then reply[3] = {note.at, note.by, note.reason, note.display} end
  return reply
end

-- Each verb takes the locks, the decoded request, and the request as it came.
local verbs = {}

function verbs.get(locks)
  local views = {}
  for i, lock in ipairs(locks) do views[i] = full_view(lock) end
  return {'ok', views}
end
