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

local function in_range(n, low, high)
  return type(n) == 'number' and n >= low and n <= high
end

local function is_ours(json)
  local kind, fence = json.kind, type(json.fence) == 'string' and tonumber(json.fence)
  return json.dibs == 1 and (kind == 'lease' or kind == 'claim' or kind == 'pool') and type(json.owner) == 'string'
    and (type(json.uid) == 'string' or kind == 'claim' and type(json.uid) == 'number')
    and (json.req == nil or type(json.req) == 'string') and (json.tab == nil or type(json.tab) == 'string')
    and in_range(fence, 1, 2 ^ 53) and in_range(json.since, 0, 1e14) and in_range(json.ttl, 0, 1e12)
    and (json.limit == nil and kind ~= 'pool' or in_range(json.limit, -1, 2 ^ 31))
    and (json.heard == nil or in_range(json.heard, 0, 1e14)) and (json.waited == nil or in_range(json.waited, 0, 1e14))
end

-- Reads a numeric uid from the text, because decoding rounds a long one.
local function php_owner(value, uid)
  if type(uid) == 'string' then return uid end
  for text in value:gmatch('"uid"%s*:%s*([%d.eE+-]+)') do
    if tonumber(text) == uid then return text end
  end
end

-- The fields of a value that dibs did not write. PHP's plain lock is a time. Its owner lock has a uid,
-- as plenty of data has, so only with PHP's time beside it is that a claim.
local function foreign_fields(value, json)
  if #value == 10 and find(value, '^[12]%d+$') then return {kind = 'foreign', since = value * 1000} end
  if not json or json.dibs ~= nil then return {kind = 'foreign'} end
  local owner, seconds = php_owner(value, json.uid), tonumber(json.localTime or '')
  if not owner or owner == '' or not in_range(seconds, 0, 1e11) then return {kind = 'foreign'} end
  return {kind = 'claim', uid = json.uid, owner = owner, since = math.floor(seconds * 1000)}
end

-- Any text has fields. Only dibs's own have a fence.
function Hold.parse(hold)
  if hold.fields then return hold.fields end
  local ok, json = pcall(cjson.decode, #hold.value <= 65536 and hold.value or '')
  json = ok and type(json) == 'table' and json
  if json and is_ours(json) then
    hold.fields = json
  else
    hold.fields, hold.expires = foreign_fields(hold.value, json), nil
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
