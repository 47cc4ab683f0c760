-- Reads the locks of a batch in two commands.
--
-- values  by key: a string, false for none, or nil if it has not been read.
-- quiet   says that nobody waits for any of the locks, and no key is of another type.

local ARGV, try_call = ARGV, redis.pcall
local Fetch = {values = {}, quiet = false}

local keys, others, a, n = {}, {}, 2, 0
while ARGV[a] do
  local last = a + 2 + 2 * ARGV[a + 3]
  for k = a + 4, last, 2 do
    n = n + 1
    keys[n], others[n] = ARGV[k], ARGV[k + 1]
  end
  a = last + 2
end
if n == 0 or n > 500 or (use 'batch').cluster then return Fetch end

local values = try_call('MGET', unpack(keys))
if values.err then return Fetch end -- an ACL denies one key, which must fail alone
local by_key = Fetch.values
for i = 1, n do
  local value = values[i]
  by_key[keys[i]] = value
  if not value then others[#others + 1] = keys[i] end
end
Fetch.quiet = try_call('EXISTS', unpack(others)) == 0
return Fetch
