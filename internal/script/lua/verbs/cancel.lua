-- Removes an owner's waiters, from a step's worth of the queue.
--
-- subject  a ticket that says who does it
-- options  target, the owner; reason; after, the text of the step before
-- Answer   "cancelled", with those waiters in its view. Its text is there if another step is needed.

local STEP = 200

local queue, by, cancelled = Queue.open(lock), cjson.decode(subject), {}
local from = options.after and '(' .. options.after or '-inf'
local step = run('ZRANGEBYSCORE', queue.key, from, '+inf', 'WITHSCORES', 'LIMIT', 0, STEP)
for i = 1, #step, 2 do
  if cjson.decode(step[i]).owner == options.target then
    queue.remove(step[i], 'cancelled', by, options.reason or '')
    cancelled[#cancelled + 1] = step[i]
    cancelled[#cancelled + 1] = Queue.arrival(step[i + 1])
  end
end
Queue.hand_off(lock)
local last = step[2 * STEP]
return {'cancelled', {{lock.key, lock.held, lock.waiting, {}, cancelled}}, 0, last and format('%d', last)}
