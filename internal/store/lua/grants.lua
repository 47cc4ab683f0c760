-- A run of tries or waits (direct.lua). It grants the locks that nobody holds or awaits.
--
-- Column  the requests, without the closing brace.

local verb, kind, ms, first, n, replies = ...
local ARGV, try_call, batch = ARGV, redis.pcall, use 'batch'
if batch.paused or batch.full or batch.noted and kind == 'claim' then return end

local Ledger, counter, at = use 'ledger', batch.sys .. 'fence', #replies - first + 1
local all_free = not batch.cluster and try_call('EXISTS', unpack(ARGV, first, first + 2 * n - 1)) == 0
for k = first, first + n - 1 do
  local key, alive, guard = ARGV[k], ARGV[k + n], ARGV[k]
  if batch.cluster then guard, counter = (use 'slot').keys(alive) end
  local free = all_free or (n > 1 or batch.cluster) and try_call('EXISTS', key, alive, guard) == 0
  if free and not (batch.locks and batch.locks[key]) then
    local fence, value = Ledger.mint(counter, ARGV[k + 2 * n])
    Ledger.write(key, value, ms)
    Ledger.enter(key, alive, value, ms, true, true)
    replies[at + k] = fence
  else
    replies[at + k] = (use 'verbs').of_run(verb, k, n)
  end
end
