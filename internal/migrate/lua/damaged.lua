-- Removes those of a home's keys that have the wrong type.
--
-- KEYS   any key in their slot
-- ARGV   the keys

for _, key in ipairs(ARGV) do
  local reply = redis.pcall(key:find('history$') and 'GET' or 'ZCARD', key)
  if type(reply) == 'table' and reply.err:find('WRONGTYPE', 1, true) then redis.call('UNLINK', key) end
end
return 0
