-- The first-come queue. A waiter's ticket is its request's text. The "queue" key orders
-- tickets by arrival, and the "alive" key by when each stops counting.

local call, format = redis.call, string.format
local batch, Ending, Lock, Side = use 'batch', use 'ending', use 'lock', use 'side'
local now = batch.now

-- Readers beyond this enter on the calls that the first ones then make.
local MOST_HANDED = 64

local Queue = {}

-- Drops the waiters that have been silent too long, and counts the others.
function Queue.open(lock)
  if lock.queue then return end
  lock.queue = Side.key(lock, 'queue')
  repeat
    local dead = call('ZRANGEBYSCORE', lock.alive, '-inf', format('%d', now), 'LIMIT', '0', '500')
    if #dead > 0 then
      call('ZREM', lock.queue, unpack(dead))
      call('ZREM', lock.alive, unpack(dead))
    end
  until #dead < 500
  lock.waiting = call('ZCARD', lock.queue)
end

function Queue.has(lock, ticket)
  return lock.waiting > 0 and call('ZSCORE', lock.queue, ticket) ~= false
end

function Queue.join(lock, ticket)
  local last = lock.waiting > 0 and call('ZRANGE', lock.queue, '-1', '-1', 'WITHSCORES')[2] or 0
  call('ZADD', lock.queue, format('%d', math.max(last + 1, batch.now_us)), ticket)
  lock.waiting = lock.waiting + 1
  Ending.changed(lock.key)
end

function Queue.stay(lock, ticket)
  call('ZADD', lock.alive, format('%d', now + LIVENESS), ticket)
  Side.expire(lock.alive, LIVENESS)
  Side.expire(lock.queue, LIVENESS)
end

function Queue.leave(lock, ticket)
  if lock.waiting == 0 or call('ZREM', lock.queue, ticket) == 0 then return end
  lock.waiting = lock.waiting - 1
  call('ZREM', lock.alive, ticket)
  Ending.changed(lock.key)
end

-- Hands the lock to the waiters at the front that it admits. Each gets it only until its
-- own liveness deadline, so a dead one never costs a whole TTL. The caller's own ticket
-- needs no notice: it gets the reply.
function Queue.hand_off(lock, own_ticket)
  Queue.open(lock)
  for _ = 1, MOST_HANDED do
    if lock.waiting == 0 or lock.hold or batch.paused then return end
    local front = call('ZRANGE', lock.queue, '0', '0', 'WITHSCORES')
    local ticket, waited = front[1], math.max(now - math.floor(front[2] / 1000), 0)
    local who = cjson.decode(ticket)
    if not Lock.admits(lock, who) then return end
    local deadline = tonumber(call('ZSCORE', lock.alive, ticket))
    Queue.leave(lock, ticket)
    -- A late request may have queued for one who shares the lock by now.
    if deadline and not Lock.hold_of(lock, who) then
      local h = Lock.grant(lock, who, ticket, deadline - now, nil, nil, waited)
      if ticket ~= own_ticket then Side.notify(h, format(' %s %d %d %d', h.fence, now, deadline, waited)) end
    end
  end
end

-- Hands on a lock whose exclusive hold this call has just deleted, so that it need not be read.
-- That release stands if this fails: the waiters' own requests will meet the error.
function Queue.after_release(key, alive)
  local counter = batch.cluster and select(2, (use 'slot').keys(alive)) or batch.sys .. 'fence'
  local lock = {key = key, alive = alive, held = 0, counter = counter, queue = false}
  if pcall(Queue.hand_off, lock) then batch.locks[key] = lock end
end

return Queue
