-- When a lease on a lock last expired. Its holder may have gone on at a new primary, which
-- a grant that rests on a witness must rule out (authority.CountsAfterLapse).

local batch, Side = use 'batch', use 'side'

local Lapse, is_behind = {}, nil

function Lapse.note(lock, expiry)
  local left = expiry + LONGEST_PAUSE - batch.now
  if left > 0 then Side.set(Side.key(lock, 'lapsed'), string.format('%d', expiry), left) end
end

-- Reply  the latest such time in ms for any of the locks, or 0 if none is recent.
function Lapse.lapsed(locks)
  if is_behind == nil then is_behind = batch.paused or (use 'index').sweep(256) end
  local latest = is_behind and batch.now or 0
  for _, lock in ipairs(locks) do
    latest = math.max(latest, tonumber(redis.call('GET', Side.key(lock, 'lapsed'))) or 0)
  end
  return latest
end

return Lapse
