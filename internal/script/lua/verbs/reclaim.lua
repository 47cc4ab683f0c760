-- Bringing back, during the pause, a hold that the data has lost. It keeps its fence.
--
-- "reclaim" is from a live lease, which knows that it has not ended, unless it runs under a handle that others can
-- release. Where the hold is there, it is a renewal. "restore" is for a hold without a process, from a client that
-- has granted or renewed it, and does not know whether it has ended since. Outside the pause it only looks.
--
-- subject  the ticket that was granted
-- ms       how long it is to last
-- options  fence, since, waited and slots, of that grant; limit, take and keep, as in the ticket
-- Answer   the ms left, or "lost"

local ticket, fence = subject, options.fence
ms = tonumber(ms)
if verb == 'restore' then
  holder = Hold.holder(cjson.decode(ticket))
else
  ms = math.max(ms, options.since + (options.keep or 0) - now)
end

local hold = Lock.named_hold(lock, holder, fence, options)
if hold and verb == 'restore' and Call.paused and Hold.parse(hold).ttl == 0 then
  Lock.remove(lock, hold) -- the data has only its provisional hold
elseif hold then
  local left = Lock.left(lock, hold)
  if verb == 'reclaim' or Call.paused and left < ms then Lock.extend(lock, hold, math.max(left, ms)) end
  return hold.left
elseif (verb == 'restore' or find(ticket, '"detached":true', 1, true)) and tonumber(fence) <= (tonumber(record.found) or 0) then
  -- The data has counted the fence, so the hold has ended, unless it is there expired: it could have been
  -- renewed after that data was made.
  local expired = lock.expired and Hold.parse(lock.expired)
  local is_expired = expired and expired.kind ~= 'pool' and expired.fence == fence
    or Index.has_member(lock, cjson.decode(ticket).owner, fence)
  if not is_expired then return View.lost(lock, holder, fence, true) end
end

-- Its fence may be there under another uid: the rest of a minimum hold, after a release.
local has_ended = not Call.paused or View.note(lock, holder, fence) or Lock.with_fence(lock, fence)
  or Side.get(Bar.key(lock, holder, fence)) or Side.get(Bar.key(lock, '', fence))
if has_ended then return View.lost(lock, holder, fence, true) end

-- Old data may have holds that have ended since, which have lower fences. A pool of the right kind takes the
-- hold in even if it is full: nobody can tell which of its members are such, and it admits nobody new until
-- they have expired.
if lock.held > 0 then
  local own_hold, is_own_pool = Lock.hold_of(lock, holder), lock.pool and lock.pool.limit == options.limit
  local rivals = is_own_pool and {own_hold} or Lock.holders(lock, SWEEP_STEP)
  local is_blocked = not is_own_pool and lock.held > #rivals
  for _, rival in ipairs(rivals) do
    is_blocked = is_blocked or (tonumber(Hold.parse(rival).fence) or math.huge) >= tonumber(fence)
  end
  if is_blocked then return View.lost(lock, holder, fence, true) end
  for _, rival in ipairs(rivals) do
    Lock.remove(lock, rival)
    if rival ~= own_hold then History.open().add(lock.key, rival, 'expired', now) end
    if rival.fields.kind == 'lease' then Pending.notify(rival.fields.uid, '') end
  end
end

Lock.grant(lock, ticket, options, ms, options)
Record.prolong_pause()
return ms
