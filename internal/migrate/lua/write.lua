-- Runs a command for a run of the migration, unless a later run has taken over.
--
-- KEYS   a partition's marker
-- ARGV   the text that the run gave it, or "" to write in any case; then the command

if ARGV[1] ~= '' and redis.call('MGET', KEYS[1])[1] ~= ARGV[1] then
  return redis.error_reply('ERR another `dibs migrate` has taken over, or Redis has lost data: run it again')
end
redis.call('PERSIST', KEYS[1]) -- a first write that a full server accepts lets the others through
redis.call(unpack(ARGV, 2))
return 0
