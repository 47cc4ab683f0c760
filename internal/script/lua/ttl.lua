-- Lock keys that have a TTL. Under a prefix that other programs share, dibs gives its holds one too,
-- or those programs would never see them end. And wherever a key has a TTL, that overrides the expiry
-- in its value, since whoever set it has extended or shortened the hold.
--
-- Redis removes such a key by itself, so a side key has a copy of the hold for the history.

Ttl = {}

-- PTTL as it was at the call's time, from which expiries are written. Before 7.2, Redis counts it
-- from the live clock, so this needs the millisecond in which it was read.
function Ttl.left(key)
  local at, ttl = now, nil
  for _ = 1, 10 do
    ttl = run('PTTL', key)
    if ttl < 0 then return ttl end
    local time, before = redis.call('TIME'), at
    at = time[1] * 1000 + math.floor(time[2] / 1000)
    if at == before then return math.max(ttl + at - now, 0) end
  end
  return ttl
end

-- Gives the hold that the lock key had, if that has gone without dibs ending it.
function Ttl.vanished(lock, present)
  local text = Side.get(Side.key(lock, 'copy'))
  local copy = text and Hold.read(text)
  local fence = copy and Hold.parse(copy).fence
  return fence and not (present and Hold.parse(present).fence == fence) and copy or nil
end

function Ttl.keep_copy(lock, hold)
  Pending.values[Side.key(lock, 'copy')] = hold and hold.value or false
end

-- Times are absolute. Before 7.2, Redis counts a relative TTL from the live clock and judges it by the
-- script's start, so a step back of the clock in between would delete the key.
function Ttl.write(lock, hold)
  if hold.expires then return run('SET', lock.key, hold.value, 'PXAT', digits(hold.expires)) end
  run('PEXPIREAT', lock.key, digits(now + hold.left)) -- another program's value stays as it is
end
