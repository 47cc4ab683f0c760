-- The sweep removes what has expired, records that in the history, and enters new holds in the index.
-- It runs a bounded step at a time, as a part of clients' calls.

Sweep = {}

-- Brings a lock's own key and its entries up to date. In the pause, an expired hold may yet be reclaimed.
function Sweep.visit(lock)
  if not Call.paused then Lock.clear_expired(lock) end
  local hold = lock.hold or lock.expired
  if hold and (Hold.parse(hold).fence or hold.expires) then
    local left = Lock.left(lock, hold)
    Index.set(lock, digits(now + (left == -1 and lock.hold and HOUR or left)), hold.fields.owner or '')
  end
end

-- Makes one step, and gives whether there is more to do.
function Sweep.step()
  -- A member may belong to an earlier pool than the lock's, and may have come back into that one.
  local function visit_member(lock, fence, pool_fence)
    local is_current = lock.pool and lock.pool.fence == pool_fence
    local pool = is_current and lock.pool or Pool.open(lock, pool_fence)
    local member, live_member = Pool.with_fence(pool, fence), lock.pool and Lock.with_fence(lock, fence)
    if member and is_current and not live_member then
      Lock.expire_member(lock, member)
    elseif member and not is_current then
      Pool.forget(lock, pool, Hold.parse(member))
      if run('EXISTS', pool.holds) == 0 then Pending.due[pool.holds], Pending.due[pool.expiries] = false, false end
      if not live_member then Lock.record_expiry(lock, member, now + math.min(member.left, 0)) end
      Feed.add(lock)
    end
    if live_member then
      Index.set(lock, digits(now + live_member.left), Hold.parse(live_member).owner, fence, lock.pool.fence)
    end
  end

  local function remove_side_key(key)
    if Pending.due[key] then return end -- this call has set it anew
    local queue = key:match('^(.*:)queue$') or key:match('^(.*:)alive$')
    local lasts = queue and tonumber(run('ZRANGE', queue .. 'alive', -1, -1, 'WITHSCORES')[2]) or 0
    Pending.due[key] = lasts > now and lasts
    if lasts <= now and find(key, sys, 1, true) == 1 and run('PTTL', key) == -1 then run('UNLINK', key) end
  end

  if Lock.changed[1] then Commit.locks() end
  local due = Call.paused and {} or run('ZRANGEBYSCORE', DUE_KEY, '-inf', '(' .. digits(now), 'LIMIT', 0, SWEEP_STEP)
  local new, entries, keys = run('SPOP', NEW_KEY, SWEEP_STEP), {}, {}
  for _, entry in ipairs(due) do
    if find(entry, '\n', 1, true) then entries[#entries + 1] = entry else remove_side_key(entry) end
  end
  local due_holds = #entries
  for _, alive in ipairs(new) do entries[#entries + 1] = Index.id(alive) .. '\n' end
  for i, entry in ipairs(entries) do keys[2 * i - 1], keys[2 * i] = Index.lock_keys(entry:match('^[^\n]*')) end
  Lock.load(keys, 1, 2)

  local visited = {}
  for i, entry in ipairs(entries) do
    local lock, owner, fence, pool = Lock.loaded[keys[2 * i - 1]], entry:match('\n([^\n]*)\n?(%d*)\n?(%d*)')
    if not lock or lock.failure then -- left for a user who may read that key
      Pending.due[entry] = lock and now + 60000 or false
    else
      if i <= due_holds then
        Index.set(lock, false, owner, fence, pool ~= '' and pool)
        visited[#visited + 1] = lock.alive
      end
      if pool ~= '' then visit_member(lock, fence, pool) end
      Sweep.visit(lock)
    end
  end
  run_all('SREM', NEW_KEY, visited)
  Lock.unentered = Lock.unentered + #entries
  Call.swept = Call.swept or #due > 0
  Call.backlog = #due == SWEEP_STEP or #new == SWEEP_STEP
  return Call.backlog
end
