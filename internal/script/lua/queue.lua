-- The queue. A waiter's ticket is the text of its request. The side key "queue" has the tickets in their
-- order, and "alive" by the time at which each stops counting unless its waiter is heard from.
--
-- Each priority has a band of scores, in which tickets go by arrival. That of priority 0 counts in µs. A
-- score has too few digits for 2,000 such bands, so the others count in ms.

local BAND, LOW_PRIORITIES = 4e12, 4e15

-- Waiters that arrive in one call still arrive in an order.
Queue = {last_arrival = 0}

-- Gives the time of arrival in ms.
function Queue.arrival(score)
  score = tonumber(score)
  return score >= 0 and score < LOW_PRIORITIES and math.floor(score / 1000) or score % BAND
end

-- A waiter that is superseded or cancelled has a note here. It says why, and keeps its next heartbeat from bringing it back.
function Queue.removal_key(lock, waiter)
  return Side.key(lock, (waiter.req or waiter.uid) .. ':removed')
end

-- Gives the lock's queue, without the waiters that have been silent too long, and counts the others.
function Queue.open(lock)
  if lock.queue then return lock.queue end
  local MOST_DROPPED = 500
  local PLACE_TTL = 60000 -- for which a request that may be sent again keeps its score
  local REMOVAL_TTL = 120000 -- far longer than a client goes on resending
  local key, alive = Side.key(lock, 'queue'), lock.alive
  local queue = {key = key}

  -- Gives a priority's first score, the one after its last, and the score of an arrival now.
  local function band(priority)
    if not priority then return 0, LOW_PRIORITIES, now_us end
    local start = -priority * BAND + (priority < 0 and LOW_PRIORITIES or 0)
    return start, start + BAND, start + now
  end

  local function keep_alive(ticket)
    run('ZADD', alive, digits(now + LIVENESS), ticket)
    Side.expire(alive, LIVENESS)
    Side.expire(key, LIVENESS)
  end

  function queue.score(ticket)
    return lock.waiting > 0 and run('ZSCORE', key, ticket)
  end

  -- Whether a newcomer with this priority would be first.
  function queue.is_first(priority)
    return lock.waiting == 0 or tonumber(run('ZRANGE', key, '0', '0', 'WITHSCORES')[2]) >= select(2, band(priority))
  end

  -- Joins at the back of the priority's band, or with the score that the ticket had before.
  function queue.join(ticket, priority, score)
    if not score then
      local first, beyond, arrival = band(priority)
      local last = lock.waiting > 0
        and run('ZRANGE', key, format('(%d', beyond), format('%d', first), 'BYSCORE', 'REV', 'LIMIT', '0', '1', 'WITHSCORES')[2]
      score = format('%d', math.max(last and last + 1 or arrival, arrival))
    end
    run('ZADD', key, score, ticket)
    lock.waiting = lock.waiting + 1
    keep_alive(ticket)
    Feed.add(lock)
    return score
  end

  function queue.heartbeat(ticket)
    keep_alive(ticket)
    run('PERSIST', alive) -- a TTL would end the queue under a waiter that is alive
    run('PERSIST', key)
  end

  function queue.leave(ticket)
    if lock.waiting == 0 or run('ZREM', key, ticket) == 0 then return end
    lock.waiting = lock.waiting - 1
    run('ZREM', alive, ticket)
    Feed.add(lock)
  end

  -- A request with an id of its caller's choosing may be sent again from any process. A side key has its
  -- score, its first arrival, and the address of whichever process sent it last.
  function queue.recall_place(waiter)
    local place = waiter.resumable and Side.get(Side.key(lock, waiter.req .. ':place')) or ''
    local score, arrival, address = place:match('^(%S+) (%d+) (%S+)$')
    return score, arrival, address
  end

  function queue.remember_place(waiter, score, arrival, address)
    Side.set(Side.key(lock, waiter.req .. ':place'), format('%d %d %s', score, arrival, address), PLACE_TTL)
  end

  function queue.notify(waiter, message)
    local _, _, address = queue.recall_place(waiter)
    Pending.notify(address or waiter.req or waiter.uid, message)
  end

  -- Takes a waiter out against its will, and gives the note that says so.
  function queue.remove(ticket, cause, by, reason)
    local waiter = cjson.decode(ticket)
    local note = cjson.encode({cause = cause, at = now, by = by.owner, display = by.display, reason = reason or by.note})
    queue.leave(ticket)
    Side.set(Queue.removal_key(lock, waiter), note, REMOVAL_TTL)
    queue.notify(waiter, '')
    return note
  end

  local silent = run('ZRANGEBYSCORE', alive, '-inf', digits(now), 'LIMIT', '0', digits(MOST_DROPPED))
  run_all('ZREM', key, silent)
  run_all('ZREM', alive, silent)
  lock.queue, lock.waiting = queue, run('ZCARD', key)
  return queue
end

-- Hands the lock to the waiters at the front that it admits. Each gets it only for as long as its place
-- would have lasted, so one that has died never costs a whole TTL. The caller's own ticket needs no
-- notice, since it gets the answer.
function Queue.hand_off(lock, own_ticket)
  if lock.waiting == 0 then return end
  local MOST_HANDED = 64 -- readers beyond this many enter on the calls that the first ones then make
  local queue = Queue.open(lock)
  for _ = 1, MOST_HANDED do
    -- Other libraries poll, and would never find a key free that always passes from one waiter of dibs's to
    -- the next. So a free key that they share is not handed on for 0.3 s out of every 2 s.
    local is_others_turn = lock.shared and lock.held == 0 and now % 2000 < 300
    if lock.waiting == 0 or lock.hold or Call.paused or is_others_turn then return end
    local front = run('ZRANGE', queue.key, '0', '0', 'WITHSCORES')
    local ticket = front[1]
    local deadline = tonumber(run('ZSCORE', lock.alive, ticket)) or 0
    local waiter = deadline > now and cjson.decode(ticket)
    if waiter and not Lock.admits(lock, waiter) then return end
    queue.leave(ticket)
    -- A late request may have queued for one who shares the lock by now.
    if waiter and not Lock.hold_of(lock, Hold.holder(waiter)) then
      -- A waiter whose job has been done meanwhile, or whose owner has filled its quota, is only told to ask again.
      local is_refused = waiter.job and Job.success(lock, waiter.job) or waiter.quota and Quota.is_exceeded(waiter.owner, waiter.quota, 1)
      local message = ''
      if not is_refused then
        local waited = math.max(now - Queue.arrival(front[2]), 0)
        local _, fence = Lock.grant(lock, ticket, waiter, deadline - now, {waited = waited})
        message = format(' %d %d %d %d', fence, now, deadline, waited)
      end
      if ticket ~= own_ticket then queue.notify(waiter, message) end
    end
  end
end
