-- The record that a job's key has succeeded: "EXPIRY FENCE", in a side key named after the key's hash.

Job = {}

function Job.key(lock, key)
  return Side.key(lock, redis.sha1hex(key) .. ':once')
end

-- Gives the fence of the run that succeeded, if one has.
function Job.success(lock, key)
  local expiry, fence = (Side.get(Job.key(lock, key)) or ''):match('^(%d+) (%d+)$')
  return expiry and tonumber(expiry) >= now and fence or nil
end

function Job.record_success(lock, key, fence, ms)
  Side.set(Job.key(lock, key), digits(now + ms) .. ' ' .. fence, ms)
end
