-- Runs a batch of operations. Lua builds its functions and tables anew on each call, so a
-- call pays only for the files that it needs. run(name, ...) runs another file of this folder
-- as a function. use(name) runs it once, and keeps the module that it gives.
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
if ARGV[6] == '' or batch.record_text ~= ARGV[6] or batch.now_us < tonumber(ARGV[7]) then use 'record' end
-- During the pause, a hold that has expired in old data may yet be reclaimed.
if ARGV[4] ~= '' and not batch.unwritable and not batch.paused then (use 'index').sweep(tonumber(ARGV[4])) end

local flags = (batch.chosen and 1 or 0) + (batch.full and 2 or 0) + (batch.backlog and 4 or 0)
local replies, a = {batch.now, '', 0, flags, nil}, 8
while ARGV[a] do
  local count = tonumber(ARGV[a])
  a = count and run('direct', a, count, replies) or (use 'verbs').single(a, replies)
end

run('flush')
if loaded.record then replies[3] = loaded.record.save() end
replies[2] = batch.record_text or '{}'
return replies
