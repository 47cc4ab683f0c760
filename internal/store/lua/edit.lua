-- Changes the fields of a stored hold.

local Lock = use 'lock'

local FIELDS = {'kind', 'owner', 'display', 'tab', 'host', 'note', 'req', 'ttl', 'limit', 'fence', 'since', 'waited',
  'role', 'job', 'exit', 'detached'}

local Edit = {}

function Edit.encode(h)
  local stored = {dibs = 1, localTime = h.since and math.floor(h.since / 1000)}
  for _, field in ipairs(FIELDS) do stored[field] = h[field] end
  -- A numeric uid is the owner's digits, which decoding may have rounded.
  local uid = type(h.uid) == 'number' and h.owner or cjson.encode(h.uid or '')
  return '{"uid":' .. uid .. ',' .. cjson.encode(stored):sub(2)
end

-- Stores the hold as its fields are now, for ms.
function Edit.save(lock, h, ms)
  local old = h.value
  h.value = Edit.encode(h)
  if old ~= h.value then (use 'ending').changed(lock.key, lock.alive, old) end
  Lock.store(lock, h, ms, true)
end

return Edit
