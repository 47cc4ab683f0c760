-- A run of reclaims (direct.lua). It brings back the leases of which the server has no trace,
-- since a client may have 100,000 to bring back within the pause.
--
-- Columns  the requests, without the closing brace; their further arguments (reclaim.lua).

local verb, kind, ms, first, n, replies = ...
local ARGV, batch = ARGV, use 'batch'
if not batch.paused then return end

local Ledger, Lock, Side, counter, lasts = use 'ledger', use 'lock', use 'side', batch.sys .. 'fence', tonumber(ms)
for k = first, first + n - 1 do
  local key, alive, request, guard = ARGV[k], ARGV[k + n], ARGV[k + 2 * n], ARGV[k]
  if batch.cluster then guard, counter = (use 'slot').keys(alive) end
  local note = Side.note_key({alive = alive}, {kind = kind, uid = request:match('^{"kind":"lease","uid":"([^"]+)')})
  if not batch.locks[key] and redis.pcall('EXISTS', key, alive, note, guard) == 0 then
    local more = cjson.decode(ARGV[k + 3 * n])
    local _, value = Ledger.mint(counter, request, tonumber(more.fence), more.since, more.waited)
    Ledger.write(key, value, ms)
    Ledger.enter(key, alive, value, ms, true, true)
    Lock.keep_entry();
    (use 'reclaim').prolong_pause()
    replies[#replies + 1] = lasts
  else
    replies[#replies + 1] = (use 'verbs').of_run(verb, k, n)
  end
end
