-- Runs a batch of operations. Every other file of this folder is a module, which
-- use(name) loads on first use: Lua builds its functions anew on each call, so a
-- call pays only for the modules that it needs.
--
-- KEYS   the server's record; in a Cluster, also a key of its slot that never exists.
-- ARGV   the header (batch.lua). Then, for each operation: its verb (see also direct.lua);
--        its request as JSON; more arguments as JSON, or ""; its number of locks; and for
--        each lock, its key and its "alive" key.
-- Reply  the time in ms; the record; a sum of flags (1: the caller is to ask the witness,
--        2: the server is full, 4: there is more to sweep); then for each operation a JSON
--        object with a "status", or, for the commonest successes, what its verb describes.

local ARGV = ARGV
local batch = use 'batch'
if batch.refusal then return batch.refusal end
-- During the pause, a hold that has expired in old data may yet be reclaimed.
if batch.sweep and not batch.unwritable and not batch.paused then (use 'index').sweep(batch.sweep) end

local flags = (batch.chosen and 1 or 0) + (batch.full and 2 or 0) + (batch.backlog and 4 or 0)
local replies, n, a, last, direct = {batch.now, false, flags}, 3, 2, #ARGV, nil
while a <= last do
  local verb, key, ok, reply = ARGV[a], ARGV[a + 4], true, nil
  if verb:byte(-1) <= 57 and not batch.unwritable and not (batch.locks and batch.locks[key]) then -- it ends in a digit
    direct = direct or use 'direct'
    ok, reply = pcall(direct, verb, ARGV[a + 1], key, ARGV[a + 5])
  end
  if not (ok and reply) then reply = (use 'verbs')(a, not ok and reply) end
  n = n + 1
  replies[n], a = reply, a + 4 + 2 * ARGV[a + 3]
end

(use 'ledger').flush()
if batch.record_changed and not batch.unwritable then
  batch.record_text = cjson.encode(batch.record)
  redis.call('SET', KEYS[1], batch.record_text)
end
replies[2] = batch.record_text or '{}'
return replies
