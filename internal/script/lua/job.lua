-- The record that a job's key has succeeded: "EXPIRY FENCE", in a side key named after the key's hash.

Job = {}

local function success_key(lock, key)
  return Side.key(lock, redis.sha1hex(key) .. ':once')
end

-- Gives the fence of the run that succeeded, if one has.
function Job.success(lock, key)
  local expiry, fence = (Side.get(success_key(lock, key)) or ''):match('^(%d+) (%d+)$')
  return expiry and tonumber(expiry) >= now and fence or nil
end

function Job.record_success(lock, key, fence, ms)
  Side.set(success_key(lock, key), digits(now + ms) .. ' ' .. fence, ms)
end

-- Lets the key in options.job run again. Answers 1 if it had succeeded.
function Verbs.forget(lock, _, _, _, options)
  local had_succeeded = Job.success(lock, options.job)
  Pending.values[success_key(lock, options.job)] = false
  return had_succeeded and 1 or 0
end
