-- The queue. A waiter's ticket is the text of its request. The side key "queue" orders the tickets by
-- arrival, and "alive" by the time at which each stops counting unless its waiter is heard from.

-- Readers beyond this many enter on the calls that the first ones then make.
local MOST_HANDED, MOST_DROPPED = 64, 500

local Queue = {}

-- Drops the waiters that have been silent too long, and counts the others.
function Queue.open(lock)
  if lock.queue then return end
  lock.queue = Side.key(lock, 'queue')
  local silent = run('ZRANGEBYSCORE', lock.alive, '-inf', digits(now), 'LIMIT', '0', MOST_DROPPED)
  run_all('ZREM', lock.queue, silent)
  run_all('ZREM', lock.alive, silent)
  lock.waiting = run('ZCARD', lock.queue)
end

function Queue.has(lock, ticket)
  return lock.waiting > 0 and run('ZSCORE', lock.queue, ticket) ~= false
end

local function keep_place(lock, ticket)
  run('ZADD', lock.alive, digits(now + LIVENESS), ticket)
  Side.expire(lock.alive, LIVENESS)
  Side.expire(lock.queue, LIVENESS)
end

function Queue.join(lock, ticket)
  local last = lock.waiting > 0 and run('ZRANGE', lock.queue, '-1', '-1', 'WITHSCORES')[2] or 0
  run('ZADD', lock.queue, format('%d', math.max(last + 1, now_us)), ticket)
  lock.waiting = lock.waiting + 1
  keep_place(lock, ticket)
  Feed.add(lock)
end

function Queue.heartbeat(lock, ticket)
  keep_place(lock, ticket)
  run('PERSIST', lock.alive) -- a TTL would end the queue under a waiter that is alive
  run('PERSIST', lock.queue)
end

function Queue.leave(lock, ticket)
  if lock.waiting == 0 or run('ZREM', lock.queue, ticket) == 0 then return end
  lock.waiting = lock.waiting - 1
  run('ZREM', lock.alive, ticket)
  Feed.add(lock)
end

-- A waiter whose job has been done meanwhile, or whose owner has filled its quota, is told to ask again.
local function is_refused(lock, waiter)
  return waiter.job and Job.success(lock, waiter.job) or waiter.quota and Sweep.exceeds_quota(waiter.owner, waiter.quota, 1)
end

-- Hands the lock to the waiters at the front that it admits. Each gets it only for as long as its place
-- would have lasted, so one that has died never costs a whole TTL. The caller's own ticket needs no
-- notice, since it gets the answer.
function Queue.hand_off(lock, own_ticket)
  if lock.waiting == 0 then return end
  Queue.open(lock)
  for _ = 1, MOST_HANDED do
    if lock.waiting == 0 or lock.hold or Call.paused then return end
    local front = run('ZRANGE', lock.queue, '0', '0', 'WITHSCORES')
    local ticket = front[1]
    local deadline = tonumber(run('ZSCORE', lock.alive, ticket)) or 0
    local waiter = deadline > now and cjson.decode(ticket)
    if waiter and not Lock.admits(lock, waiter) then return end
    Queue.leave(lock, ticket)
    -- A late request may have queued for one who shares the lock by now.
    if waiter and not Lock.hold_of(lock, Hold.holder(waiter)) then
      local message = ''
      if not is_refused(lock, waiter) then
        local waited = math.max(now - math.floor(front[2] / 1000), 0)
        local _, fence = Lock.grant(lock, ticket, waiter.limit, deadline - now, waited)
        message = format(' %d %d %d %d', fence, now, deadline, waited)
      end
      if ticket ~= own_ticket then Pending.notify(waiter, message) end
    end
  end
end
