-- The index of a partition's holds. It has only names, and whoever reads it checks the lock key.
--
-- "index:new"    a set of the locks (their alive keys) whose exclusive hold has no entries yet. Most holds
--                end before the sweep gets to them, and so never cost the other two anything.
-- "index:due"    by the time at which the sweep must look: a side key, or for a hold ID \n OWNER, with
--                \n FENCE \n POOL for a member of a pool. A renewal leaves the time, and the sweep moves it on.
-- "index:names"  in byte order: n KEY for each lock, and o OWNER \n KEY for each hold, with \n FENCE in a pool.
--
-- A lock's ID is the part of its side keys that names it. An entry in "index:due" has all that is
-- needed to remove the others, since another program may delete the hold itself.

NEW_KEY, DUE_KEY, NAMES_KEY = sys .. 'index:new', sys .. 'index:due', sys .. 'index:names'

Index = {}

-- Gives the key and the alive key of the lock with this id.
function Index.lock_keys(id)
  return id:match('^{%d+}(.+)') or id, sys .. id .. ':alive'
end

function Index.id(alive)
  return alive:sub(#sys + 1, -#':alive' - 1)
end

-- Enters a hold for a time, or with false takes it out. A member of a pool has a fence, and its marker's.
function Index.set(lock, time, owner, fence, pool)
  local due, by_owner = Index.id(lock.alive) .. '\n' .. owner, 'o' .. owner .. '\n' .. lock.key
  if pool then due, by_owner = due .. '\n' .. fence .. '\n' .. pool, by_owner .. '\n' .. fence end
  Pending.due[due], Pending.names[by_owner] = time, time and '0'
  Pending.names['n' .. lock.key] = (time or lock.pool) and '0' or false
end

-- Whether a member of this or an earlier pool has still to be ended or swept.
function Index.has_member(lock, owner, fence)
  local entry = 'o' .. owner .. '\n' .. lock.key .. '\n' .. fence
  if Pending.names[entry] ~= nil then return Pending.names[entry] end
  return run('ZSCORE', NAMES_KEY, entry)
end

local function write_entries(key, entries)
  if next(entries) == nil then return end
  local added, removed = {}, {}
  for member, score in pairs(entries) do
    if score then
      added[#added + 1] = score
      added[#added + 1] = member
    else
      removed[#removed + 1] = member
    end
    entries[member] = nil
  end
  run_all('ZADD', key, added)
  run_all('ZREM', key, removed)
end

-- Writes the entries, and follows the locks whose exclusive hold has ended, or been made. Each that ended is in
-- "index:new" or has entries. Redis says only how many were in the set, so unless all were, the entries of all are taken out.
function Index.commit(locks)
  local ended, made = {}, {}
  for i = 1, #locks do
    local lock = locks[i]
    if lock.replaced and lock.stored then ended[#ended + 1] = lock.alive end
    if lock.replaced and lock.hold then made[#made + 1] = lock.alive end
  end
  if run_all('SREM', NEW_KEY, ended) < #ended then
    for _, lock in ipairs(locks) do
      if lock.replaced and lock.stored then Index.set(lock, false, Hold.parse(lock.stored).owner or '') end
    end
  end
  run_all('SADD', NEW_KEY, made)
  write_entries(DUE_KEY, Pending.due)
  write_entries(NAMES_KEY, Pending.names)
end
