-- A live lease gets its hold back, with its fence, from a server that is new to its locks.
-- Where the hold is still there, this is a renewal.
--
-- Request  the one that was granted.
-- More     fence, since and waited, of that grant; lasts, in ms.
-- Reply    the ms left.

local batch, Lock = use 'batch', use 'lock'

-- The pause goes on for this long after each lease that comes back, since more may follow.
local AFTERWAIT = 1500

-- Old data may have holds that have ended since. They have lower fences. A pool that is
-- full takes the lease all the same: no one can tell which of its holds are such, and it
-- admits nobody new until they have expired.
local function clear_way(lock, who, mine, fence)
  local View = use 'view'
  local rivals = lock.pool and lock.pool.limit == who.limit and {mine} or View.holders(lock, -1)
  for _, h in ipairs(rivals) do
    if not h.fence or tonumber(h.fence) >= fence then return false end
  end
  for _, h in ipairs(rivals) do
    Lock.remove(lock, h)
    if h ~= mine then (use 'history').add(lock.key, h, 'expired', batch.now) end
    if h.kind == 'lease' then (use 'side').notify(h, '') end
  end
  return true
end

local Reclaim = {}

function Reclaim.prolong_pause()
  local record = (use 'record').change()
  record.opens = math.min(math.max(record.opens, batch.now + AFTERWAIT), record.began + LONGEST_PAUSE)
end

function Reclaim.reclaim(locks, who, ticket, more)
  local lock, fence = locks[1], tonumber(more.fence)
  local mine, lasts = Lock.hold_of(lock, who), math.max(more.lasts, more.since + (who.keep or 0) - batch.now)
  if mine and mine.fence == more.fence then
    Lock.store(lock, mine, math.max(Lock.left(lock, mine), lasts))
    return mine.left
  end
  who.fence = more.fence
  local View = use 'view'
  -- Its fence may be there under another uid: the rest of a minimum hold, after a release.
  local over = View.note(lock, who) or View.with_fence(lock, more.fence)
  if not batch.paused or over or lock.held > 0 and not clear_way(lock, who, mine, fence) then
    return View.lost(lock, who, true)
  end
  Lock.grant(lock, who, ticket, lasts, fence, more.since, more.waited)
  Reclaim.prolong_pause()
  return lasts
end

return Reclaim
