-- Runs a batch of operations. Every other file of this folder is a module, which
-- use(name) loads on first use: Lua builds its functions anew on each call, so a
-- call pays only for the modules that it needs.
--
-- KEYS   the server's record; in a Cluster, also a key of its slot that never exists.
-- ARGV   the header (batch.lua), and then single operations (verbs.lua) and runs of
--        like ones (direct.lua), in the order in which they are to happen.
-- Reply  the time in ms; the record; from when that is calm, or 0 if it was not read; a sum
--        of flags (1: the caller is to ask the witness, 2: the server is full, 4: there is more
--        to sweep); then for each operation a JSON object with a "status", or, for the
--        commonest successes, what its verb describes.

local ARGV = ARGV
local batch = use 'batch'
if batch.refusal then return batch.refusal end
if ARGV[7] == '' or batch.record_text ~= ARGV[7] or batch.now_us < tonumber(ARGV[8]) then use 'record' end
-- During the pause, a hold that has expired in old data may yet be reclaimed.
if ARGV[5] ~= '' and not batch.unwritable and not batch.paused then (use 'index').sweep(tonumber(ARGV[5])) end

local flags = (batch.chosen and 1 or 0) + (batch.full and 2 or 0) + (batch.backlog and 4 or 0)
local replies, a = {batch.now, '', 0, flags, nil}, 9
while ARGV[a] do
  a = ARGV[a] == 'direct' and (use 'direct')(a, replies) or (use 'verbs').single(a, replies)
end

(use 'ledger').flush()
if loaded.record then replies[3] = loaded.record.save() end
replies[2] = batch.record_text or '{}'
return replies
