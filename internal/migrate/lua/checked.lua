-- Sets a partition's marker, unless the migration has.
--
-- KEYS   the marker
-- ARGV   its text

local text = redis.call('MGET', KEYS[1])[1] or ''
if not text:find('^moving') and text ~= 'migrated' then redis.call('SET', KEYS[1], ARGV[1]) end
return 0
