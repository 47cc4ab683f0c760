-- Runs a batch of operations. Every other file of this folder is a module, which
-- use(name) loads on first use: Lua builds its functions anew on each call, so a
-- call pays only for the modules that it needs.
--
-- KEYS   the server's record; in a Cluster, also a key of its slot that never exists.
-- ARGV   the header (batch.lua). Then, for each operation: its verb; its request as
--        JSON; more arguments as JSON, or ""; its number of locks; and for each
--        lock, its key and its "alive" key.
-- Reply  the time in ms; the record; a sum of flags (1: the caller is to ask the witness,
--        2: the server is full, 4: there is more to sweep); then for each operation a JSON
--        object with a "status", or, for the commonest successes, what its verb describes.

local ARGV, decode = ARGV, cjson.decode
local batch = use 'batch'
if batch.refusal then return batch.refusal end
local Lock = use 'lock'

local function module_of(verb)
  if verb == 'wait' or verb == 'try' or verb == 'any' then return 'acquire' end
  if verb == 'release' or verb == 'renew' or verb == 'check' then return 'held' end
  return (use 'verbs')[verb]
end

local function run(a, count)
  local verb, ticket, more = ARGV[a], ARGV[a + 1], ARGV[a + 2]
  if batch.unwritable and not (use 'verbs').reads[verb] then error(batch.unwritable, 0) end
  local locks = {}
  for i = 1, count do locks[i] = Lock.load(ARGV[a + 2 + 2 * i], ARGV[a + 3 + 2 * i]) end
  return use(module_of(verb))[verb](locks, decode(ticket), ticket, more ~= '' and decode(more) or batch.nothing)
end

-- During the pause, a hold that has expired in old data may yet be reclaimed.
if batch.sweep and not batch.unwritable and not batch.paused then (use 'index').sweep(batch.sweep) end
Lock.prefetch()

local flags = (batch.chosen and 1 or 0) + (batch.full and 2 or 0) + (batch.backlog and 4 or 0)
local replies, a, last = {batch.now, false, flags}, 2, #ARGV
while a <= last do
  local count = tonumber(ARGV[a + 3])
  local ok, reply = pcall(run, a, count)
  if not ok then
    Lock.forget() -- what it knows may be half changed
    reply = {status = 'error', error = type(reply) == 'table' and reply.err or tostring(reply)}
  end
  replies[#replies + 1] = type(reply) == 'table' and reply.status and cjson.encode(reply) or reply
  a = a + 4 + 2 * count
end

Lock.flush()
if batch.record_changed and not batch.unwritable then
  batch.record_text = cjson.encode(batch.record)
  redis.call('SET', KEYS[1], batch.record_text)
end
replies[2] = batch.record_text or '{}'
return replies
