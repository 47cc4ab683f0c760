-- What a job leaves behind: the record that its key is done, and the rest of a minimum hold.

local call = redis.call
local batch, Side = use 'batch', use 'side'

local function record_key(lock, who)
  return Side.key(lock, redis.sha1hex(who.job) .. ':once')
end

-- The record is "EXPIRY FENCE". Gives the fence of the run that succeeded.
local function success(lock, who)
  local expiry, fence = (call('GET', record_key(lock, who)) or ''):match('^(%d+) (%d+)$')
  return expiry and tonumber(expiry) >= batch.now and fence or nil
end

local Job = {}

-- The answer to a request for a job that needs no run.
function Job.done(lock, who, ticket)
  if not success(lock, who) then return nil end
  if lock.held > 0 or lock.waiting ~= 0 then (use 'leave').leave({lock}, who, ticket) end
  return {status = 'done'}
end

-- Records the success, and wakes all who wait to run the same key.
function Job.record(lock, who)
  Side.set(record_key(lock, who), string.format('%d %s', batch.now + who.remember, who.fence), who.remember)
  if lock.waiting == 0 then return end
  local Queue = use 'queue'
  Queue.open(lock)
  for _, ticket in ipairs(call('ZRANGE', lock.queue, 0, -1)) do
    local waiter = cjson.decode(ticket)
    if waiter.job == who.job then
      Queue.leave(lock, ticket)
      Side.notify(waiter, '')
    end
  end
end

-- The answer to a resent release. It writes again, for the WAIT behind it.
function Job.recorded(lock, who)
  if success(lock, who) ~= who.fence then return nil end
  Job.record(lock, who)
  return 0
end

-- Leaves a hold in place for ms, under a uid that nobody can renew.
function Job.keep(lock, h, ms)
  if lock.pool then (use 'pool').forget(lock, h.uid, h.fence) end
  h.uid = h.uid .. ':released';
  (use 'edit').save(lock, h, ms)
end

return Job
