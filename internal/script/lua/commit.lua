-- Writes what the call has decided, with one command of each kind.

Commit = {}

-- Writes the locks, the side keys and the index. The call may go on after it.
function Commit.locks()
  local locks, values, sets, deletes, count = Lock.changed, Pending.values, {}, {}, 0
  for i = 1, #locks do
    local lock = locks[i]
    local hold = lock.hold or lock.pool and lock.pool.marker
    if lock.shared then Ttl.keep_copy(lock, lock.hold and lock.hold.expires and lock.hold) end
    if not hold then
      deletes[#deletes + 1] = lock.key
    elseif lock.shared or not hold.expires then
      Ttl.write(lock, hold)
    else
      sets[count + 1], sets[count + 2], count = lock.key, hold.value, count + 2
    end
  end
  Record.commit(values)
  for key, value in pairs(values) do
    if value then
      sets[count + 1], sets[count + 2], count = key, value, count + 2
    else
      deletes[#deletes + 1] = key
    end
    values[key] = nil
  end
  run_all('MSET', nil, sets)
  run_all('DEL', nil, deletes)

  Index.commit(locks)
  for i = 1, #locks do
    local lock = locks[i]
    lock.changed, lock.replaced, lock.stored = false, false, lock.hold
  end
  Lock.changed, Lock.unentered = {}, 0
end
