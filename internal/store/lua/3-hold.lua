-- Holds as they are stored. Fences are strings: cjson would round a number.

local OPTIONAL_TEXT = {'display', 'note', 'host', 'tab', 'req'}

local function next_fence()
  last_fence = upcoming_fence()
  return format('%d', last_fence)
end

local function in_range(n, low, high)
  return type(n) == 'number' and n >= low and n <= high
end

local function is_ours(h)
  if h.kind ~= 'lease' and h.kind ~= 'claim' and h.kind ~= 'pool' then return false end
  for _, field in ipairs(OPTIONAL_TEXT) do
    if h[field] ~= nil and type(h[field]) ~= 'string' then return false end
  end
  return type(h.owner) == 'string'
    and (type(h.uid) == 'string' or (h.kind == 'claim' and type(h.uid) == 'number'))
    and type(h.fence) == 'string' and h.fence:find('^%d+$') and in_range(tonumber(h.fence), 1, 2 ^ 53)
    and in_range(h.since, 0, 1e14) and in_range(h.ttl, 0, 1e10)
    and (in_range(h.limit, -1, 2 ^ 31) or (h.limit == nil and h.kind ~= 'pool'))
end

-- Reads a numeric uid from the text, because decoding rounds a long one.
local function uid_text(value, uid)
  if type(uid) == 'string' then return uid end
  if type(uid) ~= 'number' then return nil end
  for digits in value:gmatch('"uid"%s*:%s*([%d.eE+-]+)') do
    if tonumber(digits) == uid then return digits end
  end
end

-- Any string gives a hold: ours, a PHP owner lock, or one of an unknown owner.
local function decode(value)
  if #value == 10 and value:find('^[12]%d+$') then -- PHP's plain lock
    return {kind = 'foreign', since = value * 1000}
  end
  local ok, h = false, nil
  if #value <= 65536 then ok, h = pcall(cjson.decode, value) end
  if not ok or type(h) ~= 'table' then return {kind = 'foreign'} end
  if h.dibs == 1 and is_ours(h) then return h end
  -- Plenty of data has a uid. Only with PHP's time beside it is it a lock.
  local owner, seconds = h.dibs == nil and uid_text(value, h.uid), tonumber(h.localTime or '')
  if not owner or owner == '' or not in_range(seconds, 0, 1e11) then return {kind = 'foreign'} end
  return {kind = 'claim', uid = h.uid, owner = owner, since = seconds * 1000}
end

local function encode(h)
  local stored = {
    dibs = 1, kind = h.kind, owner = h.owner, display = h.display, tab = h.tab, host = h.host, note = h.note,
    req = h.req, ttl = h.ttl, limit = h.limit, fence = h.fence, since = h.since, localTime = math.floor(h.since / 1000),
  }
  local uid = type(h.uid) == 'number' and h.owner or cjson.encode(h.uid)
  return '{"uid":' .. uid .. ',' .. cjson.encode(stored):sub(2)
end

-- A claim without a fence is PHP's, which knows no tabs.
local function belongs_to(h, who)
  if h.kind ~= who.kind then return false end
  if h.kind == 'lease' then return h.uid == who.uid end
  return h.owner == who.owner and (h.tab == who.tab or not h.fence or who.anyTab == true)
end

-- Tells the client behind a lease or a waiting claim. Only a hint: the user may
-- have no channels, and the client may not be listening.
local function notify(h, news)
  local client, serial = (h.req or h.uid):match('(%w+)%-(%d+)$')
  if client then try_call('PUBLISH', ARGV[1] .. client, serial .. news) end
end
