-- A hold and its text. The text is its ticket with a few fields more, and ends with its expiry.
-- Decoding it costs as much as all the rest of an operation, so that waits until a rule needs a field.
--
-- A hold has  value    its text
--             expires  the expiry that dibs has stored for it, if there is one
--             fields   what the text decodes to, once Hold.parse has been called
--             left     the ms until it expires, once lock.lua has looked
--
-- A ticket says who asks for what:
--   kind, uid, owner, tab   a lease is known by its uid, and a claim by its owner and tab
--   ttl                     0 makes the hold provisional: it lasts as long as a place in a queue, until confirmed
--   req                     for a hold without a process, the requests that were given it and can undo it
--   limit (or "of"), take   how many may hold together, and how many places this one takes
--   priority, supersede, rank, resumable, quota, keep (a minimum hold), job, period, role, detached
--   display, host, note     for people
-- A hold adds fence, since, waited, slots, heard (its last renewal) and expires.
--
-- Fences are strings in JSON, because cjson would round a number.

local EXPIRY, EXPIRY_FROM = ',"expires":(%d+)}$', -27 -- only the end is searched

Hold = {}

function Hold.read(value)
  local _, _, expires = find(value, EXPIRY, EXPIRY_FROM)
  return {value = value, expires = expires and expires + 0, fields = false, left = false}
end

-- Gives the fields of a hold that dibs wrote. On a value that is no JSON, or has no number where one is compared, it fails.
local function own_fields(value)
  local json = cjson.decode(value)
  local kind, fence = json.kind, type(json.fence) == 'string' and tonumber(json.fence)
  local since, ttl, heard, waited, limit = json.since, json.ttl, json.heard or 0, json.waited or 0, json.limit or kind ~= 'pool' and 0
  return json.dibs == 1 and (kind == 'lease' or kind == 'claim' or kind == 'pool') and type(json.owner) == 'string'
    and (type(json.uid) == 'string' or kind == 'claim' and type(json.uid) == 'number')
    and (json.req == nil or type(json.req) == 'string') and (json.tab == nil or type(json.tab) == 'string')
    and fence >= 1 and fence <= 2 ^ 53 and since >= 0 and since <= 1e14 and ttl >= 0 and ttl <= 1e12
    and limit >= -1 and limit <= 2 ^ 31 and heard >= 0 and heard <= 1e14 and waited >= 0 and waited <= 1e14 and json
end

-- The fields of a value that dibs did not write. PHP's plain lock is a time. Its owner lock has a uid,
-- as plenty of data has, so only with PHP's time beside it is that a claim.
local function foreign_fields(value)
  if #value == 10 and find(value, '^[12]%d+$') then return {kind = 'foreign', since = value * 1000} end
  local ok, json = pcall(cjson.decode, value)
  if not ok or type(json) ~= 'table' or json.dibs ~= nil then return {kind = 'foreign'} end
  local owner, seconds = type(json.uid) == 'string' and json.uid, tonumber(json.localTime or '')
  for text in value:gmatch('"uid"%s*:%s*([%d.eE+-]+)') do -- decoding rounds a long number
    owner = owner or tonumber(text) == json.uid and text
  end
  if not owner or owner == '' or not (seconds and seconds >= 0 and seconds <= 1e11) then return {kind = 'foreign'} end
  return {kind = 'claim', uid = json.uid, owner = owner, since = math.floor(seconds * 1000)}
end

-- Any text has fields. Only dibs's own have a fence.
function Hold.parse(hold)
  if hold.fields then return hold.fields end
  local value = #hold.value <= 65536 and hold.value or ''
  local ok, fields = pcall(own_fields, value)
  if ok and fields then
    hold.fields = fields
  else
    hold.fields, hold.expires = foreign_fields(value), nil
  end
  return hold.fields
end

-- Whether the hold has this field with this text, which must need no escaping. Quotes in users' text
-- are escaped, and no field's name ends in another's, so wherever the pair occurs it is that field.
function Hold.has(hold, field, text)
  if hold.fields then return hold.fields[field] == text end
  return find(hold.value, field .. '":"' .. text .. '"', 1, true) ~= nil
end

-- The text for callers and the history. Another program's value may be a secret, so only what is
-- known of it is given.
function Hold.text(hold)
  if not hold.fields and hold.expires or Hold.parse(hold).fence then return hold.value end
  return cjson.encode({kind = hold.fields.kind, owner = hold.fields.owner, since = hold.fields.since})
end

-- The "holder" argument of whoever has a hold or a ticket with these fields.
function Hold.holder(fields)
  return fields.kind == 'lease' and fields.uid or fields.owner .. '\n' .. (fields.tab or '')
end

-- The requests that were given the hold, other than that one.
function Hold.other_requests(fields, req)
  local others = {}
  for other in fields.req:gmatch('%S+') do
    if other ~= req then others[#others + 1] = other end
  end
  return others
end

function Hold.is_finished(fields)
  return fields.kind == 'lease' and fields.uid:sub(-#':released') == ':released'
end

-- An ending is sent again, with the time at which it was first sent, if the first may not have arrived or lasted.
-- It leaves alone a hold that has been granted, claimed again or renewed since, or whose age is unknown.
function Hold.is_newer(hold, sent)
  if not sent then return false end
  local fields = Hold.parse(hold)
  return math.max(fields.since or math.huge, not fields.keep and fields.heard or 0) > sent
end

-- A weighted request has its limit in "of". A client that knows no weights takes it for an exclusive one,
-- and so never lets a limit be exceeded.
function Hold.limit(fields)
  return fields.of or fields.limit
end

-- Ends the text with an expiry, or with none for a member of a pool, which has it elsewhere.
-- localTime is for PHP, which sees only keys that dibs shares.
function Hold.new(ticket, fence, since, waited, expires, shared)
  local rare = waited and ',"waited":' .. digits(waited) or ''
  if shared then rare = rare .. ',"localTime":' .. digits(math.floor(since / 1000)) end
  local value = ticket:sub(1, -2) .. ',"fence":"' .. format('%d', fence) .. '","since":' .. digits(since) .. rare
    .. (expires and ',"expires":' or '') .. (expires and digits(expires) or '') .. '}'
  return {value = value, expires = expires or false, fields = false, left = false}
end

function Hold.set_expiry(hold, expires)
  local at = find(hold.value, EXPIRY, EXPIRY_FROM) or #hold.value
  hold.value, hold.expires = hold.value:sub(1, at - 1) .. ',"expires":' .. digits(expires) .. '}', expires
end

-- Writes the text anew from fields that have been changed. It then has no expiry.
function Hold.encode(hold)
  local fields = hold.fields
  local uid = fields.uid
  fields.uid, fields.expires, fields.dibs, fields.localTime = nil, nil, 1, math.floor(fields.since / 1000)
  -- A numeric uid is the owner's digits, which decoding may have rounded.
  hold.value = '{"uid":' .. (type(uid) == 'number' and fields.owner or cjson.encode(uid)) .. ',' .. cjson.encode(fields):sub(2)
  fields.uid = uid
end
