-- Reads a value that dibs did not write: one of PHP's locks, or anything else.

-- Reads a numeric uid from the text, because decoding rounds a long one.
local function uid_text(value, uid)
  if type(uid) == 'string' then return uid end
  if type(uid) ~= 'number' then return nil end
  for digits in value:gmatch('"uid"%s*:%s*([%d.eE+-]+)') do
    if tonumber(digits) == uid then return digits end
  end
end

local Foreign = {}

-- json is what the value decodes to, if it does.
function Foreign.decode(value, json, in_range)
  if #value == 10 and value:find('^[12]%d+$') then return {kind = 'foreign', since = value * 1000} end -- PHP's plain lock
  if type(json) ~= 'table' or json.dibs ~= nil then return {kind = 'foreign'} end
  -- Plenty of data has a uid. Only with PHP's time beside it is it a lock.
  local owner, seconds = uid_text(value, json.uid), tonumber(json.localTime or '')
  if not owner or owner == '' or not in_range(seconds, 0, 1e11) then return {kind = 'foreign'} end
  return {kind = 'claim', uid = json.uid, owner = owner, since = seconds * 1000}
end

return Foreign
