-- Runs one operation. A verb is a function of its locks, its request, the request's text,
-- and its further arguments.

local batch, Lock = use 'batch', use 'lock'

local function module_of(verb)
  if verb == 'wait' or verb == 'try' or verb == 'any' then return 'acquire' end
  if verb == 'release' or verb == 'renew' or verb == 'check' then return 'held' end
  return ({
    leave = 'leave', reclaim = 'reclaim', ['break'] = 'displace', takeover = 'displace', rehearse = 'epoch',
    get = 'view', glance = 'changes', changes = 'changes', list = 'index', count = 'index',
    survey = 'survey', adopt = 'survey', history = 'recall', retain = 'recall', lapsed = 'lapse',
  })[verb]
end

-- These work for a user, or on a server, that cannot write.
local READS = ' get check glance changes list count survey history retain '

local function perform(verb, ticket, more, ...)
  if batch.unwritable and not READS:find(' ' .. verb .. ' ', 1, true) then error(batch.unwritable, 0) end
  local keys, locks = {...}, {nil}
  for i = 1, #keys / 2 do locks[i] = Lock.load(keys[2 * i - 1], keys[2 * i]) end
  return use(module_of(verb))[verb](locks, cjson.decode(ticket), ticket, more ~= '' and cjson.decode(more) or {})
end

-- Takes the arguments of perform, and gives the reply. An operation that fails, fails alone.
local function answer(...)
  local ok, reply = pcall(perform, ...)
  if not ok then
    for key in pairs(batch.locks) do batch.locks[key] = nil end -- what is known of them may be half changed
    reply = {status = 'error', error = type(reply) == 'table' and reply.err or tostring(reply)}
  end
  return type(reply) == 'table' and reply.status and cjson.encode(reply) or reply
end

-- Answers the operation at ARGV[a], and gives where the next starts.
-- ARGV  the verb; the request as JSON; more arguments as JSON, or ""; the number of locks;
--       and for each lock, its key and its "alive" key.
local function single(a, replies)
  local last = a + 3 + 2 * ARGV[a + 3]
  replies[#replies + 1] = answer(ARGV[a], ARGV[a + 1], ARGV[a + 2], unpack(ARGV, a + 4, last))
  return last + 1
end

-- Answers the operation of a run of n (direct.lua) whose lock key is ARGV[k].
local function of_run(verb, k, n)
  local request, more = ARGV[k + 2 * n], ''
  if verb == 'reclaim' then
    more = ARGV[k + 3 * n]
  elseif verb ~= 'wait' and verb ~= 'try' then
    request = request .. ARGV[k + 3 * n]
  end
  return answer(verb, request .. '}', more, ARGV[k], ARGV[k + n])
end

return {single = single, of_run = of_run}
