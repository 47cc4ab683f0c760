-- Reads a key at one moment.
--
-- KEYS   the key
-- ARGV   "1" if other programs keep their data beside it, so that it counts only if it has a hold
-- Reply  its type; its PTTL; the time in ms; its text, if it is a string

local kind, ttl, clock = redis.call('TYPE', KEYS[1]).ok, redis.call('PTTL', KEYS[1]), redis.call('TIME')
local is_short = kind == 'string' and redis.call('STRLEN', KEYS[1]) <= 65536
local text = kind == 'string' and (is_short or ARGV[1] ~= '1') and redis.call('GET', KEYS[1]) or ''
if ARGV[1] == '1' and not (text:find('"dibs":1[,}]') and text:find('"fence":"%d+"')) then kind, text = 'none', '' end
return {kind, ttl, clock[1] * 1000 + math.floor(clock[2] / 1000), text}
