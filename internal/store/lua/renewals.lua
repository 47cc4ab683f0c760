-- A run of checks or renewals of leases (direct.lua). own.lua has the columns, and held.lua the replies.

local verb, kind, ms, first, n, replies = ...
local ARGV, now, before, at, ttl = ARGV, (use 'batch').now, first - 1, #replies, tonumber(ms)
local Ledger = verb == 'renew' and use 'ledger'
local values, holds = run('own', kind, first, n)

for i = 1, n do
  local key, value = ARGV[before + i], values[i]
  local left = value and redis.call('PTTL', key)
  if left == -1 and holds[i].expires then left = holds[i].expires - now end
  if left and Ledger then
    left = left <= ttl and ttl -- a longer time must not be cut down
    if left then
      Ledger.write(key, value, ms)
      Ledger.enter(key, ARGV[before + n + i], value, ms)
    end
  end
  replies[at + i] = left or (use 'verbs').of_run(verb, before + i, n)
end
