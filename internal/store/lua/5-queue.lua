-- The first-come queue. A waiter's ticket is its request's JSON. The "queue" key
-- orders tickets by arrival, and the "alive" key by when each stops counting.

-- Readers beyond this enter on the calls that the first ones then make.
local MOST_HANDED = 64

local function load_queue(lock)
  if lock.queue then return end
  lock.queue = side(lock, 'queue')
  repeat
    local dead = call('ZRANGEBYSCORE', lock.alive, '-inf', now, 'LIMIT', 0, 500)
    if #dead > 0 then
      call('ZREM', lock.queue, unpack(dead))
      call('ZREM', lock.alive, unpack(dead))
    end
  until #dead < 500
  lock.waiting = call('ZCARD', lock.queue)
end

local function stay_alive(lock, ticket)
  call('ZADD', lock.alive, now + LIVENESS, ticket)
  call('PEXPIRE', lock.alive, LIVENESS)
end

local function is_queued(lock, ticket)
  return lock.waiting > 0 and call('ZSCORE', lock.queue, ticket) ~= false
end

local function enqueue(lock, ticket)
  local last = lock.waiting > 0 and call('ZRANGE', lock.queue, -1, -1, 'WITHSCORES')[2] or 0
  call('ZADD', lock.queue, format('%d', math.max(last + 1, now_us)), ticket)
  lock.waiting = lock.waiting + 1
end

local function dequeue(lock, ticket)
  if lock.waiting == 0 then return end
  lock.waiting = lock.waiting - call('ZREM', lock.queue, ticket)
  call('ZREM', lock.alive, ticket)
end

-- Hands the lock to the waiters at the front that it admits. Each gets it only
-- until its own liveness deadline, so a dead one never costs a whole TTL.
-- The caller's own ticket needs no notification: it gets the reply.
local function hand_off(lock, own_ticket)
  load_queue(lock)
  for _ = 1, MOST_HANDED do
    if lock.waiting == 0 or lock.hold then return end
    local ticket = call('ZRANGE', lock.queue, 0, 0)[1]
    local who = cjson.decode(ticket)
    if not admits(lock, who) or too_young() then return end
    local deadline = tonumber(call('ZSCORE', lock.alive, ticket))
    dequeue(lock, ticket)
    if deadline then
      local h = grant(lock, who, deadline - now)
      if ticket ~= own_ticket then notify(h, format(' %s %d %d', h.fence, now, deadline)) end
    end
  end
end
