-- Watching, and the loop that runs whatever the shortcut left.

-- Like get, and also asks for grants to be logged, and reads those after a fence.
-- It needs a write, which a full server or a read-only user may refuse.
function verbs.watch(locks, who)
  local lock = locks[1]
  pcall(stay_alive, lock, WATCH)
  local log, grants = side(lock, 'grants'), {}
  for i, value in ipairs(call('ZRANGEBYSCORE', log, '(' .. (who.fence or 0), '+inf')) do
    grants[i] = decode(value)
  end
  return {'ok', {full_view(lock), view(lock, grants, 0)}}
end

local READS = {get = true, check = true, watch = true}
local may_write = false

local function run(k, a)
  local verb, ticket = ARGV[a], '{' .. ARGV[a + 2] .. '}'
  if not may_write and not READS[verb] then
    -- A first write that a full server accepts lets all later ones through.
    call('PERSIST', counter)
    may_write = true
  end
  local locks = {}
  for i = 1, tonumber(ARGV[a + 1]) do locks[i] = load_lock(k + 2 * i - 2, i - 1) end
  return verbs[verb](locks, cjson.decode(ticket), ticket)
end

local k = first_key
for i = 2, #replies do
  local a = 4 * i - 5
  if not replies[i] then
    local ok, reply = pcall(run, k, a)
    replies[i] = ok and reply or {'error', {}, {type(reply) == 'table' and reply.err or tostring(reply)}}
  end
  k = k + 2 * ARGV[a + 1]
end
return finish()
