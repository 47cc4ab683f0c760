-- The verbs that neither grant nor end a hold.

-- These two answer "deferred" if the call has read enough, and the caller then asks again.
if (verb == 'get' or verb == 'index') and Call.work >= MOST_WORK then return {'deferred'} end

if verb == 'get' then return {'seen', {View.of(lock, Lock.holders(lock, 1000), 1000)}} end

-- Enters a lock that the index may lack. A hold with a TTL under dibs's own prefix loses it, so that the
-- history gets the hold when it expires.
if verb == 'index' then
  local stored = lock.pool and lock.pool.marker or lock.hold
  local has_ttl = stored and (not stored.expires or not lock.shared and Ttl.left(lock.key) >= 0)
  for _, hold in ipairs(Lock.holders(lock, 1000)) do
    local fields = Hold.parse(hold)
    if fields.fence and has_ttl and Lock.left(lock, hold) > 0 then
      Lock.extend(lock, hold, hold.left)
    elseif lock.pool then
      Index.set(lock, digits(now + hold.left), fields.owner, fields.fence, lock.pool.fence)
    end
  end
  run('SREM', NEW_KEY, lock.alive)
  Sweep.visit(lock)
  return 0
end

-- Sweeps for one who is about to read the index, or with options.history the history. Its text is then the history's state.
if verb == 'tidy' then
  if not Call.unwritable then
    Sweep.step()
    run('ZCARD', NAMES_KEY) -- these two replace a key of another type
    run('HGET', sys .. 'jobs', '')
  end
  return {'seen', {}, 0, options.history and Streams.open().retain(options.age, options.room)}
end

-- Answers how many holds the holder, which is an owner, has here.
if verb == 'count' then return Quota.count(holder) end

-- Answers when a hold on any of the locks last expired, in ms, or 0 if none did lately.
if verb == 'lapsed' then
  if Call.unswept == nil then Call.unswept = Call.paused or Sweep.step() end
  local latest = Call.unswept and now or 0
  for _, one in ipairs(options.locks or {lock}) do
    latest = math.max(latest, tonumber(Side.get(Side.key(one, 'lapsed'))) or 0)
  end
  return latest
end

-- Lets the key in options.job run again. Answers 1 if it had succeeded.
if verb == 'forget' then
  local had_succeeded = Job.success(lock, options.job)
  Pending.values[Job.key(lock, options.job)] = false
  return had_succeeded and 1 or 0
end

-- Records that the job in the subject's ticket did not run.
if verb == 'skip' then
  History.open().skip(lock.key, subject, options)
  return 0
end

-- Keeps the log of changes up for a while. One that was not kept up starts anew, so that a watcher who does
-- not find its last entry knows that it has missed some. Answers 1, or 0 if the log cannot be kept.
if verb == 'watch' then
  if Call.unwritable or Call.full then return 0 end
  local WATCH_TIME = 5000
  local key, left = sys .. 'feed', (record.watched or 0) - now
  if left <= 0 or run('XLEN', key) == 0 then
    run('DEL', key)
    run('XADD', key, format('%d-%d', now, now_us % 1000), 'changes', '')
  end
  if left < WATCH_TIME / 2 or left > WATCH_TIME then record.watched, Record.changed = now + WATCH_TIME, true end
  Side.expire(key, WATCH_TIME + 1000)
  return 1
end

-- Only writes, so that its caller sees whether a grant would count.
if verb == 'rehearse' then
  Record.changed = true
  return 0
end

error('there is no verb ' .. verb, 0)
