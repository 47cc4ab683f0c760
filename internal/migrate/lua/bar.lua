-- Turns a string into a set, which released clients fail to read. The set keeps the text, for a later run.
--
-- KEYS   the key, which need not exist
-- Reply  the text, or "0"

if redis.call('TYPE', KEYS[1]).ok ~= 'set' then
  local text = redis.call('MGET', KEYS[1])[1]
  redis.call('DEL', KEYS[1]) -- a first write that a full server accepts lets the others through
  local added = redis.pcall('SADD', KEYS[1], text or '0')
  if type(added) == 'table' then -- the user may lack the command
    if text then redis.call('SET', KEYS[1], text) end
    return added
  end
end
return redis.call('SMEMBERS', KEYS[1])[1]
