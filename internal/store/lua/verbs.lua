-- Runs one operation. A verb is a function of its locks, its request, the request's text,
-- and its further arguments.

local batch, Lock = use 'batch', use 'lock'

local function module_of(verb)
  if verb == 'wait' or verb == 'try' or verb == 'any' then return 'acquire' end
  if verb == 'release' or verb == 'renew' or verb == 'check' then return 'held' end
  return ({
    leave = 'leave', reclaim = 'reclaim', ['break'] = 'displace', takeover = 'displace', rehearse = 'record',
    get = 'view', glance = 'changes', changes = 'changes', list = 'index', count = 'index',
    survey = 'survey', adopt = 'survey', history = 'recall', retain = 'recall',
  })[verb]
end

-- These work for a user, or on a server, that cannot write.
local READS = ' get check glance changes list count survey history retain '

local function run(a)
  local verb, ticket, more = ARGV[a]:match('^%a+'), ARGV[a + 1], ARGV[a + 2]
  if batch.unwritable and not READS:find(' ' .. verb .. ' ', 1, true) then error(batch.unwritable, 0) end
  local locks = {}
  for i = 1, tonumber(ARGV[a + 3]) do locks[i] = Lock.load(ARGV[a + 2 + 2 * i], ARGV[a + 3 + 2 * i]) end
  return use(module_of(verb))[verb](locks, cjson.decode(ticket), ticket, more ~= '' and cjson.decode(more) or batch.nothing)
end

-- a is where the operation starts in ARGV. With a failure, it only reports that.
return function(a, failure)
  local ok, reply = false, failure
  if not failure then ok, reply = pcall(run, a) end
  if not ok then
    -- What is known of the locks may be half changed.
    local Fetch = use 'fetch'
    for key in pairs(batch.locks) do batch.locks[key] = nil end
    for key in pairs(Fetch.values) do Fetch.values[key] = nil end
    Fetch.quiet = false
    reply = {status = 'error', error = type(reply) == 'table' and reply.err or tostring(reply)}
  end
  return type(reply) == 'table' and reply.status and cjson.encode(reply) or reply
end
