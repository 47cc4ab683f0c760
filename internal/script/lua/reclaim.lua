-- Bringing back, during the pause, a hold that the data has lost. It keeps its fence.
--
-- subject  the ticket that was granted
-- ms       how long it is to last
-- options  fence, since, waited and slots, of that grant; limit, take and keep, as in the ticket
-- Answer   the ms left, or "lost"

-- Old data may have holds that have ended since, which have lower fences. A pool of the right kind takes the
-- hold in even if it is full: nobody can tell which of its members are such, and it admits nobody new until
-- they have expired.
local function clear_way(lock, own_hold, options)
  local is_own_pool = lock.pool and lock.pool.limit == options.limit
  local rivals = is_own_pool and {own_hold} or Lock.holders(lock, SWEEP_STEP)
  if not is_own_pool and lock.held > #rivals then return false end
  for _, rival in ipairs(rivals) do
    if (tonumber(Hold.parse(rival).fence) or math.huge) >= tonumber(options.fence) then return false end
  end
  for _, rival in ipairs(rivals) do
    Lock.remove(lock, rival)
    if rival ~= own_hold then History.add(lock.key, rival, 'expired', now) end
    if rival.fields.kind == 'lease' then Pending.notify(rival.fields.uid, '') end
  end
  return true
end

local function bring_back(lock, holder, ticket, ms, options)
  local fence = options.fence
  -- Its fence may be there under another uid: the rest of a minimum hold, after a release.
  local has_ended = not Call.paused or View.note(lock, holder, fence) or Lock.with_fence(lock, fence)
    or Side.get(Bar.key(lock, holder, fence)) or Side.get(Bar.key(lock, '', fence))
  if has_ended or lock.held > 0 and not clear_way(lock, Lock.hold_of(lock, holder), options) then
    return View.lost(lock, holder, fence, true)
  end
  Lock.grant(lock, ticket, options, ms, options)
  Record.prolong_pause()
  return ms
end

-- Whether the data shows that a hold which it lacks has ended: it has counted the fence, and does not have
-- the hold expired, which could have been renewed after that data was made.
local function is_over(lock, ticket, fence)
  if tonumber(fence) > (tonumber(record.found) or 0) then return false end
  local expired = lock.expired and Hold.parse(lock.expired)
  if expired and expired.kind ~= 'pool' and expired.fence == fence then return false end
  return not Index.has_member(lock, cjson.decode(ticket).owner, fence)
end

-- For a live lease, which knows that it has not ended, unless it runs under a handle that others can release.
-- Where the hold is there, this is a renewal.
function Verbs.reclaim(lock, holder, ticket, ms, options)
  local hold = Lock.named_hold(lock, holder, options.fence, options)
  ms = math.max(tonumber(ms), options.since + (options.keep or 0) - now)
  if hold then
    Lock.extend(lock, hold, math.max(Lock.left(lock, hold), ms))
    return hold.left
  end
  if find(ticket, '"detached":true', 1, true) and is_over(lock, ticket, options.fence) then
    return View.lost(lock, holder, options.fence, true)
  end
  return bring_back(lock, holder, ticket, ms, options)
end

-- For a hold without a process, from a client that has granted or renewed it, and does not know whether it has
-- ended since. Outside the pause this only looks.
function Verbs.restore(lock, _, ticket, ms, options)
  local holder = Hold.holder(cjson.decode(ticket))
  local hold = Lock.named_hold(lock, holder, options.fence, options)
  ms = tonumber(ms)
  if hold and Call.paused and Hold.parse(hold).ttl == 0 then -- the data has only its provisional hold
    Lock.remove(lock, hold)
  elseif hold then
    if Call.paused and Lock.left(lock, hold) < ms then Lock.extend(lock, hold, ms) end
    return Lock.left(lock, hold)
  elseif is_over(lock, ticket, options.fence) then
    return View.lost(lock, holder, options.fence, true)
  end
  return bring_back(lock, holder, ticket, ms, options)
end
