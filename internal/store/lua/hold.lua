-- Reads the value of a lock key. Fences are strings, because cjson would round a number.

local type = type

local function in_range(n, low, high)
  return type(n) == 'number' and n >= low and n <= high
end

local function is_ours(h)
  local kind, fence = h.kind, type(h.fence) == 'string' and tonumber(h.fence)
  if kind ~= 'lease' and kind ~= 'claim' and kind ~= 'pool' then return false end
  return type(h.owner) == 'string' and (type(h.uid) == 'string' or kind == 'claim' and type(h.uid) == 'number')
    and (h.req == nil or type(h.req) == 'string') and (h.tab == nil or type(h.tab) == 'string')
    and in_range(fence, 1, 2 ^ 53) and in_range(h.since, 0, 1e14) and in_range(h.ttl, 0, 1e10)
    and (h.limit == nil and kind ~= 'pool' or in_range(h.limit, -1, 2 ^ 31))
    and (h.expires == nil or in_range(h.expires, 0, 1e14)) and (h.waited == nil or in_range(h.waited, 0, 1e14))
end

local Hold = {}

-- A hold's text is the same whenever it expires. Only the end is searched, which is far quicker.
function Hold.without_expiry(value)
  local at = value:find(',"expires":%d+}$', -27)
  return at and value:sub(1, at - 1) .. '}' or value
end

-- Any string gives a hold. One of ours keeps its text, without the expiry, in "value".
function Hold.decode(value)
  local ok, h = false, nil
  if #value <= 65536 then ok, h = pcall(cjson.decode, value) end
  if ok and type(h) == 'table' and h.dibs == 1 and is_ours(h) then
    h.value = h.expires and Hold.without_expiry(value) or value
    h.left = nil
    return h
  end
  return (use 'foreign').decode(value, ok and h, in_range)
end

return Hold
